/*
 * A name is a prefix, then each scope as `<length><name>_`, then the function's own name. A `def` function
 * has a counter before that name, which can look like a length: `3get_item` may be `get.item` or `get_item`.
 */
#include "symbolizer/runtimes/python/cython.h"

#include <glib.h>
#include <stdbool.h>

#define DIGITS "0123456789"

enum counter {
    COUNTER_NEVER,
    COUNTER_ALWAYS,
    COUNTER_UNLESS_FIRST, /* left out for the first function of a scope */
};

static const struct kind {
    const char *prefix;
    enum counter counter;
    const char *suffix;
} kinds[] = {
    {"pw_", COUNTER_ALWAYS, ""},
    {"gb_", COUNTER_ALWAYS, ""},
    {"pf_", COUNTER_UNLESS_FIRST, ""},
    {"f_", COUNTER_NEVER, ""},
    {"lambda_funcdef_", COUNTER_NEVER, ""},
    {"getprop_", COUNTER_NEVER, ".__get__"},
    {"setprop_", COUNTER_NEVER, ".__set__"},
};

/* The slots of a type, such as `tp_new`, are named after the class, and keep their C name. */
static const char *const slot_prefixes[] = {"tp_", "nb_", "sq_", "mp_"};

static bool skip(const char **text, const char *prefix) {
    if (!g_str_has_prefix(*text, prefix)) return false;
    *text += strlen(prefix);
    return true;
}

/* Each specialization of a fused function has a prefix such as `__pyx_fuse_0_1`. */
static const char *without_fuse_prefix(const char *name) {
    const char *rest = name;
    if (!skip(&rest, "__pyx_fuse") || rest[0] != '_' || !g_ascii_isdigit(rest[1])) return name;
    while (rest[0] == '_' && g_ascii_isdigit(rest[1])) rest += 1 + strspn(rest + 1, DIGITS);
    return rest;
}

static bool looks_like_class(const char *name) { return g_ascii_isupper(name[strspn(name, "_")]); }

/* Decides whether the number before `name` is a length. `outer` is the scope before it, or NULL. */
static bool is_scope(const char *name, size_t length, const char *outer, enum counter counter) {
    if (!length || strnlen(name, length + 2) < length + 2 || name[length] != '_') return false;
    const char *rest = name + length + 1;
    if (!outer || counter == COUNTER_NEVER || g_ascii_isdigit(*rest)) return true;
    if (counter == COUNTER_ALWAYS) return false;
    /* `6__init__` is not cut inside its underscores. */
    if (strspn(name, "_") >= length || !rest[strspn(rest, "_")]) return false;
    /* The name alone cannot tell. But these counters are mostly even, and a class mostly holds methods. */
    return length % 2 || !looks_like_class(outer) || looks_like_class(name) || g_str_has_prefix(rest, "__") ||
           g_str_has_prefix(rest, "genexpr");
}

/* Appends each scope with a dot. Returns the function's own name, or NULL if that or a scope is missing. */
static const char *append_scopes(const char *text, enum counter counter, GString *out) {
    const char *outer = NULL;
    while (g_ascii_isdigit(*text)) {
        const char *name = text + strspn(text, DIGITS);
        size_t length = MIN(g_ascii_strtoull(text, NULL, 10), G_MAXINT);
        if (!is_scope(name, length, outer, counter)) return outer && counter != COUNTER_NEVER ? name : NULL;
        g_string_append_c(g_string_append_len(out, name, (gssize)length), '.');
        outer = name;
        text = name + length + 1;
    }
    return outer ? text : NULL;
}

/* Moves `*text` past the prefix, or returns NULL. */
static const struct kind *take_kind(const char **text) {
    const char *rest = without_fuse_prefix(*text);
    if (!skip(&rest, "__pyx_")) return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!skip(&rest, kinds[i].prefix)) continue;
        *text = rest;
        return &kinds[i];
    }
    return NULL;
}

static char *function_name(const char *text) {
    g_autoptr(GString) scopes = g_string_new(NULL);
    const char *suffix = NULL;
    /* The wrapper of a lambda or of a fused `cpdef` function has that function's whole C name as its own. */
    for (const struct kind *kind; (kind = take_kind(&text));) {
        text = append_scopes(text, kind->counter, g_string_truncate(scopes, 0));
        if (!text) return NULL;
        suffix = kind->suffix;
    }
    text = without_fuse_prefix(text);
    return suffix && *text ? g_strconcat(scopes->str, text, suffix, NULL) : NULL;
}

static char *slot_name(const char *slot) {
    size_t length = strcspn(slot, DIGITS);
    if (slot[length - 1] != '_') return NULL;
    g_autoptr(GString) scopes = g_string_new(NULL);
    const char *type = append_scopes(slot + length, COUNTER_NEVER, scopes);
    return type ? g_strdup_printf("%s%s.%.*s", scopes->str, type, (int)length - 1, slot) : NULL;
}

char *cython_name(const char *symbol) {
    if (!g_str_has_prefix(symbol, "__pyx_")) return NULL;
    size_t length = strspn(symbol, G_CSET_a_2_z G_CSET_A_2_Z DIGITS "_");
    /* What follows a parameter list, such as a C++ lambda, is another function. */
    if (symbol[length] && (symbol[length] != '(' || strstr(symbol + length, ")::"))) return NULL;
    g_autofree char *name = g_strndup(symbol, length);
    const char *rest = name + strlen("__pyx_");
    if (skip(&rest, "pymod_exec_")) return *rest ? g_strconcat(rest, ".<module>", NULL) : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(slot_prefixes); i++)
        if (g_str_has_prefix(rest, slot_prefixes[i])) return slot_name(rest);
    return function_name(name);
}
