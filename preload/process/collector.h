/* Starts `memtrack collect` for a new run, as an orphan with no descriptor of the program's. */
#pragma once

/* Does nothing where the program would notice, or `memtrack` was not installed with the library. */
void collector_start(void);
