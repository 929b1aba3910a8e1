/* The hooks that see a process end. */
#pragma once

/* Call before main. Only the first call does anything. */
void life_cycle_watch_end(void);
