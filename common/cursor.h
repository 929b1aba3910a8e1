/*
 * The one reader for binary input. A read past the end returns zero and sets `failed`, which stays set,
 * so a parser reads a whole record and checks once. Integers are little-endian.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size) {
    const uint8_t *start = data ? data : "";
    return (struct cursor){start, start + (data ? size : 0), false};
}

static inline size_t cursor_left(const struct cursor *c) { return (size_t)(c->end - c->at); }

static inline void cursor_fail(struct cursor *c) {
    c->failed = true;
    c->at = c->end;
}

/* Returns the next `size` bytes, or NULL if fewer are left. */
static inline const void *cursor_take(struct cursor *c, size_t size) {
    if (__builtin_expect(size > cursor_left(c), 0)) {
        cursor_fail(c);
        return NULL;
    }
    const void *bytes = c->at;
    c->at += size;
    return bytes;
}

/* A cursor over the next `size` bytes, or an empty one if fewer are left. */
static inline struct cursor cursor_part(struct cursor *c, size_t size) {
    return cursor_over(cursor_take(c, size), size);
}

static inline bool cursor_copy(struct cursor *c, size_t size, void *out) {
    const void *bytes = cursor_take(c, size);
    if (bytes) memcpy(out, bytes, size);
    return bytes != NULL;
}

static inline uint64_t cursor_uint(struct cursor *c, size_t size) {
    uint64_t value = 0;
    cursor_copy(c, size, &value);
    return value;
}

static inline uint8_t cursor_u8(struct cursor *c) { return (uint8_t)cursor_uint(c, 1); }
static inline uint16_t cursor_u16(struct cursor *c) { return (uint16_t)cursor_uint(c, 2); }
static inline uint32_t cursor_u32(struct cursor *c) { return (uint32_t)cursor_uint(c, 4); }
static inline uint64_t cursor_u64(struct cursor *c) { return cursor_uint(c, 8); }

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *c) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && c->at < c->end; shift += 7) {
        uint8_t byte = *c->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    cursor_fail(c);
    return 0;
}

/* Numbers 0, -1, 1, -2... as 0, 1, 2, 3..., so that a small difference makes a short varint. */
static inline uint64_t zigzag(int64_t value) { return (uint64_t)value << 1 ^ (uint64_t)(value >> 63); }
static inline int64_t unzigzag(uint64_t value) { return (int64_t)(value >> 1 ^ -(value & 1)); }

/* Returns a NUL-terminated string inside the input, or NULL. */
static inline const char *cursor_string(struct cursor *c) {
    const uint8_t *nul = memchr(c->at, 0, cursor_left(c));
    return cursor_take(c, nul ? (size_t)(nul - c->at) + 1 : SIZE_MAX);
}
