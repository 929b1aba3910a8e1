/* Wraps and unwraps the allocators of a Python that is already running, which needs the GIL. */
#pragma once

/* Has the allocators wrapped soon if the process records by then, and else unwrapped. */
void python_attach_update(void);
