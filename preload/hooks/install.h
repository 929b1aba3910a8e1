/* Makes the hooks able to pass calls on, and binds those that are not exported. It records nothing. */
#pragma once

/* Only the first call does anything. That comes before any dlopen or new thread, since those allocate. */
void hooks_install(void);

/* The next definition among all the objects that are loaded now, or NULL. */
void *hooks_find_late(const char *name);
