/* The hooks that see a process end. */
#pragma once

/* Call before main. Only the first call does anything. */
void life_cycle_watch_end(void);
/* Call on the main thread. A return from main passes no hook, but runs that thread's destructors first. */
void life_cycle_watch_main(void);
/* Records that the program begins to exit. */
void life_cycle_exit_begun(void *unused);
