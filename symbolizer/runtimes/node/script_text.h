/* What is read from the text of a script's file. The text is valid UTF-8, and terminated. */
#pragma once

#include <jansson.h>

#include "symbolizer/runtimes/node/scripts.h"

/* How what V8 compiled relates to the file. The numbers are stored in profiles. */
enum script_fit {
    FIT_UNKNOWN, /* the file is gone, or has changed */
    FIT_SAME_TEXT,
    FIT_WRAPPED,    /* the file's text, with more on its first line or after its last */
    FIT_SAME_LINES, /* another text with as many lines, taken to have kept them in place */
    FIT_OTHER_TEXT,
};

enum script_fit script_text_fit(const char *text, size_t size, const struct script *script);

/* The `sourceMappingURL`, if only comments follow it; or NULL. The caller frees it. */
char *script_text_link(const char *text, size_t size);

/* An array of `[line, column, hash of the name]` for each name of a class, in order. Both count from 0. */
json_t *script_text_classes(const char *text, size_t size);
uint32_t class_name_hash(const char *name, size_t size);
