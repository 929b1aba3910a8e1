#include "base/error.h"

#include <stdio.h>

#include "base/escape.h"

enum { WARNINGS_MAX = 200 };

#define FORMATTED(format)                            \
    ({                                               \
        va_list rest;                                \
        va_start(rest, format);                      \
        char *text = g_strdup_vprintf(format, rest); \
        va_end(rest);                                \
        text;                                        \
    })

bool fail(GError **error, const char *format, ...) {
    g_autofree char *message = FORMATTED(format);
    g_set_error_literal(error, g_quark_from_static_string("memtrack"), 0, message);
    return false;
}

void say(const char *format, ...) {
    g_autofree char *message = FORMATTED(format), *safe = escape_terminal(message, ESCAPE_WHOLE);
    fprintf(stderr, "%s: %s\n", g_get_prgname(), safe);
}

void warn(GPtrArray *warnings, const char *format, ...) {
    if (warnings->len > WARNINGS_MAX) return;
    g_autofree char *message =
        warnings->len < WARNINGS_MAX ? FORMATTED(format) : g_strdup("There are more warnings.");
    if (!g_ptr_array_find_with_equal_func(warnings, message, g_str_equal, NULL))
        g_ptr_array_add(warnings, g_steal_pointer(&message));
}
