/*
 * Finds a flag of HotSpot's through the tables that it exports for debuggers. A value that is written before
 * the JVM is created acts as the flag's default: the user's options win, and neither the program's view of
 * its arguments nor any child sees it.
 */
#pragma once

#include <stdbool.h>

/* `find` is dlsym, and `library` is libjvm. NULL if this JVM has no such tables or no such flag. */
bool *hotspot_flag(void *(*find)(void *library, const char *symbol), void *library, const char *name);
