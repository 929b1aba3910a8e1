/*
 * The hooks for musl's functions that allocate. They take four words, whatever they declare, so this file
 * gives them other names in C.
 */
#include <stdarg.h>

#include "preload/hooks/musl/outer_call.h"
#include "preload/hooks/next.h"

#if ON_MUSL
#define ALLOCATING(name)                                                    \
    EXPORT long hook_##name(long a, long b, long c, long d) __asm__(#name); \
    long hook_##name(long a, long b, long c, long d) {                      \
        return outer_call(next_function(HOOK_##name), a, b, c, d);          \
    }
#include "preload/hooks/musl/allocating_list.h"

EXPORT int asprintf(char **out, const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    int (*next)(char **, const char *, va_list) = (void *)hook_vasprintf;
    int length = next(out, format, rest);
    va_end(rest);
    return length;
}
#endif
