/* JSON strings from arbitrary bytes. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "symbolizer/base/escape.h"

/* NULL gives null. */
static inline json_t *text_json(const char *bytes) {
    g_autofree char *text = bytes ? escape_utf8(bytes) : NULL;
    return text ? json_string(text) : json_null();
}
