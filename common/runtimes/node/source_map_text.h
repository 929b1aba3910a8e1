/*
 * A source map's text on its way into a profile, which must not hold the sources that a map can embed. Both
 * functions work in place, and allocate nothing.
 */
#pragma once

#include <stddef.h>

/* Replaces a `data:` URL by its contents, and returns their size; 0 if it is malformed. */
size_t data_url_decode(char *url, size_t size);

/*
 * Empties every string that naming does not need, and takes out the white space and whatever comes before the
 * object. Returns the new size, or 0 for what cannot be JSON. The result is on one line.
 */
size_t source_map_strip(char *text, size_t size);

/* The value of a base64 digit, or -1. */
static inline int base64_value(char digit) {
    if (digit >= 'A' && digit <= 'Z') return digit - 'A';
    if (digit >= 'a' && digit <= 'z') return digit - 'a' + 26;
    if (digit >= '0' && digit <= '9') return digit - '0' + 52;
    return digit == '+' ? 62 : digit == '/' ? 63 : -1;
}
