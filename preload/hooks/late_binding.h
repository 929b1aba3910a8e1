/*
 * Binds the hooks in a process that `memtrack attach` has loaded this library into, where the loader has
 * bound every call past them. Both functions need the loader's lock.
 */
#pragma once

#include <stdbool.h>

/* Returns false if some calls could not be bound. */
bool late_binding_make(void);
void late_binding_undo(void);
