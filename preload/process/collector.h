/* Starts `memtrack collect` for a new run, as an orphan with no descriptor of the program's. */
#pragma once

/* Does nothing where the program would notice, or `memtrack` is not installed beside the library. */
void collector_start(void);
