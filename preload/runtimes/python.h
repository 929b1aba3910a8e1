/*
 * Makes Python's frames visible on the native stack. Each code object gets a trampoline, through which its
 * frames are evaluated, and a perf map line that names it. Where the user has switched on Python's own
 * trampolines, those are left to do it.
 */
#pragma once

#include <stdbool.h>

/* Call before main. Does nothing unless the program has CPython in it. */
void python_activate(void);

/* Whether a large writable reservation is Python's. It warns of what that hides. */
bool python_explains_reservation(void);
void python_before_unmap(void);
void python_after_fork(void);
