/* JSON values from what jansson would refuse: any bytes, unsigned numbers, and a byte order mark. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <string.h>

#include "base/escape.h"

/* NULL gives null. */
static inline json_t *text_json(const char *bytes) {
    g_autofree char *text = bytes ? escape_utf8(bytes) : NULL;
    return text ? json_string(text) : json_null();
}

static inline json_t *texts_json(const GPtrArray *texts) {
    json_t *array = json_array();
    for (guint i = 0; i < texts->len; i++) json_array_append_new(array, text_json(texts->pdata[i]));
    return array;
}

/* For a reader that shows the text as it is. NULL gives an empty string. */
static inline json_t *line_json(const char *bytes, size_t max_characters) {
    g_autofree char *line = escape_terminal(bytes ? bytes : "", max_characters);
    return json_string(line);
}

/* Only a damaged profile holds a figure that does not fit. */
static inline json_t *count_json(uint64_t value) {
    return json_integer((json_int_t)MIN(value, (uint64_t)INT64_MAX));
}

/* Parses the contents of a file that an editor may have saved. */
static inline json_t *file_json(const char *text, size_t size, size_t flags, json_error_t *problem) {
    size_t mark = size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
    return json_loadb(text + mark, size - mark, flags, problem);
}
