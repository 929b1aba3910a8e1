/*
 * Binds the hooks in a process that `memtrack attach` has loaded this library into, where the loader has
 * bound every call past them. Both functions need the loader's lock.
 */
#pragma once

#include <stdbool.h>

/* `may_skip` lets malloc pass unsampled calls straight on. Returns false if some calls could not be bound. */
bool late_binding_make(bool may_skip);
void late_binding_undo(void);
