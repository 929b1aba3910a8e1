/*
 * Records when a Python thread has let go of the GIL in an extension module, with the stack of that call.
 * Libraries such as duckdb and pyarrow do so while their own threads work, and the symbolizer puts that work
 * under the call.
 */
#pragma once

/* Covers the modules that are loaded from now on. */
void python_waits_start(void);

/* Call when a thread without Python frames records a stack. */
void python_waits_note_worker(void);
