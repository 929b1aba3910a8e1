/* Tests a text, which may be NULL, against several others. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define STARTS_WITH(text, ...) matches_any(text, STRINGS(__VA_ARGS__), true)
#define CONTAINS(text, ...) matches_any(text, STRINGS(__VA_ARGS__), false)

/* In both, the list ends in NULL, or is NULL. */
static inline bool matches_any(const char *text, const char *const *parts, bool at_start) {
    for (; text && parts && *parts; parts++)
        if (at_start ? g_str_has_prefix(text, *parts) : strstr(text, *parts) != NULL) return true;
    return false;
}

/* The patterns can hold `*` and `?`. */
static inline bool matches_pattern(const char *text, const char *const *patterns) {
    for (; text && patterns && *patterns; patterns++) {
        /* GLib compiles the pattern at each call, and most fail on their plain start. */
        if (strncmp(*patterns, text, strcspn(*patterns, "*?")) != 0) continue;
        if (g_pattern_match_simple(*patterns, text)) return true;
    }
    return false;
}

static inline const char *file_name_of(const char *path) {
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}
