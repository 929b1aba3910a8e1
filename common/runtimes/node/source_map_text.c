#include "common/runtimes/node/source_map_text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Returns -1 unless there are that many hexadecimal digits. */
static int hex_at(const char *at, const char *end, int digits) {
    int value = 0;
    for (; digits; digits--, at++) {
        int lower = at < end ? *at | ' ' : 0;
        if (lower >= 'a' && lower <= 'f')
            value = value * 16 + lower - 'a' + 10;
        else if (at < end && *at >= '0' && *at <= '9')
            value = value * 16 + *at - '0';
        else
            return -1;
    }
    return value;
}

size_t data_url_decode(char *url, size_t size) {
    static const char base64_mark[] = ";base64";
    const size_t mark_size = sizeof base64_mark - 1;
    const char *comma = memchr(url, ',', size), *end = url + size;
    if (!comma) return 0;
    bool is_base64 = (size_t)(comma - url) >= mark_size && !memcmp(comma - mark_size, base64_mark, mark_size);
    char *out = url;
    uint32_t bits = 0, bit_count = 0;
    for (const char *at = comma + 1; at < end;) {
        int escaped = *at == '%' ? hex_at(at + 1, end, 2) : -1;
        char byte = (char)(escaped < 0 ? *at : escaped);
        at += escaped < 0 ? 1 : 3;
        if (!is_base64) {
            *out++ = byte;
        } else if (byte != '=') {
            int digit = base64_value(byte);
            if (digit < 0) return 0;
            bits = bits << 6 | (uint32_t)digit;
            if ((bit_count += 6) >= 8) *out++ = (char)(bits >> (bit_count -= 8));
        }
    }
    return (size_t)(out - url);
}

static bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

static bool starts_with(const char *at, const char *end, const char *prefix) {
    return (size_t)(end - at) >= strlen(prefix) && !memcmp(at, prefix, strlen(prefix));
}

static bool starts_with_any(const char *at, const char *end, const char *const *prefixes) {
    while (*prefixes && !starts_with(at, end, *prefixes)) prefixes++;
    return *prefixes;
}

/* Takes the opening quote, and returns what follows the closing one, or NULL. */
static char *end_of_string(char *start, const char *end) {
    for (char *at = start + 1; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        const char *run = at;
        while (run[-1] == '\\') run--;
        if ((at - run) % 2 == 0) return at + 1;
    }
    return NULL;
}

/* Returns 0xd8 for the escape of a surrogate pair's first half, 0xdc for its second, and else another number.
 */
static int surrogate_at(const char *at, const char *end) {
    int unit = starts_with(at, end, "\\u") ? hex_at(at + 2, end, 4) : -1;
    return unit < 0 ? 0 : unit >> 8 & 0xfc;
}

/* JavaScript writes half a pair where it finds one, and jansson would refuse the whole map for it. */
static void replace_lone_surrogates(char *at, const char *end) {
    enum { ESCAPE_SIZE = 6 };
    while (at < end && (at = memchr(at, '\\', (size_t)(end - at)))) {
        int half = surrogate_at(at, end);
        bool is_pair = half == 0xd8 && surrogate_at(at + ESCAPE_SIZE, end) == 0xdc;
        if (!is_pair && (half == 0xd8 || half == 0xdc))
            memcpy(at, (char[]){'\\', 'u', 'f', 'f', 'f', 'd'}, ESCAPE_SIZE);
        at += is_pair ? 2 * ESCAPE_SIZE : 2;
    }
}

/* `keeps_values` is what the last key decided. */
static bool string_is_needed(const char *string, const char *after, const char *end, bool *keeps_values) {
    static const char *const with_text[] = {"\"sources\"", "\"sourceRoot\"", "\"names\"", "\"mappings\"",
                                            NULL};
    static const char *const structural[] = {"\"sections\"", "\"offset\"", "\"line\"",
                                             "\"column\"",   "\"map\"",    NULL};
    while (after < end && is_space(*after)) after++;
    /* A source that is named by a data: URL has its text for a name. */
    if (after == end || *after != ':') return *keeps_values && !starts_with(string, end, "\"data:");
    *keeps_values = starts_with_any(string, end, with_text);
    return *keeps_values || starts_with_any(string, end, structural);
}

/* The size of a word or a single character that JSON allows outside strings, or 0. */
static size_t bare_token_size(const char *at, const char *end) {
    if (starts_with(at, end, "null") || starts_with(at, end, "true")) return 4;
    if (starts_with(at, end, "false")) return 5;
    return *at && strchr("{}[]:,+-.0123456789eE", *at);
}

size_t source_map_strip(char *text, size_t size) {
    const char *end = text + size;
    char *out = text;
    bool keeps_values = false;
    for (char *at = size ? memchr(text, '{', size) : NULL, *next; at && at < end; at = next) {
        next = at + 1;
        if (is_space(*at)) continue;
        next = *at == '"' ? end_of_string(at, end) : at + bare_token_size(at, end);
        if (!next || next == at) return 0;
        if (*at == '}') keeps_values = false;
        if (*at == '"' && !string_is_needed(at, next, end, &keeps_values)) {
            *out++ = '"';
            *out++ = '"';
            continue;
        }
        size_t token_size = (size_t)(next - at);
        if (*at == '"' && (memchr(at, '\n', token_size) || memchr(at, '\0', token_size))) return 0;
        if (*at == '"') replace_lone_surrogates(at, next);
        out = (char *)memmove(out, at, token_size) + token_size;
    }
    return (size_t)(out - text);
}
