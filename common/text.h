/* Builds a string in a fixed buffer, without stdio or malloc. What does not fit is cut, and `cut` is set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct text {
    char *data; /* always NUL-terminated */
    size_t length, capacity;
    bool cut;
};

static inline struct text text_over(char *buffer, size_t capacity) {
    buffer[0] = '\0';
    return (struct text){.data = buffer, .capacity = capacity};
}

static inline void text_add_bytes(struct text *text, const char *bytes, size_t size) {
    size_t room = text->capacity - text->length - 1;
    if (size > room) {
        size = room;
        text->cut = true;
    }
    memcpy(text->data + text->length, bytes, size);
    text->length += size;
    text->data[text->length] = '\0';
}

static inline void text_add_all(struct text *text, const char *const *strings) {
    for (; *strings; strings++) text_add_bytes(text, *strings, strlen(*strings));
}

#define text_add(text, ...) text_add_all(text, (const char *const[]){__VA_ARGS__, NULL})

static inline void text_add_number(struct text *text, uint64_t value, unsigned base) {
    char digits[24];
    size_t first = sizeof digits;
    do {
        digits[--first] = "0123456789abcdef"[value % base];
    } while (value /= base);
    text_add_bytes(text, digits + first, sizeof digits - first);
}

/* Returns what follows `prefix` in `string`, or NULL. */
static inline const char *text_after(const char *string, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(string, prefix, length) ? NULL : string + length;
}

/* Returns a variable's value in an environment block, or NULL. Shells replace getenv with their own. */
static inline const char *environment_get(char *const *environment, const char *name) {
    for (; environment && *environment; environment++) {
        const char *rest = text_after(*environment, name);
        if (rest && *rest == '=') return rest + 1;
    }
    return NULL;
}
