/* Shortens demangled C++ and Rust names for display. */
#include "symbolizer/symbols/native.h"

enum { TEMPLATE_ARGUMENTS_MAX = 24 };

#define ANONYMOUS "(anonymous namespace)"

static bool is_word_character(char c) { return g_ascii_isalnum(c) || c == '_'; }

/* The length of an `operator<<` or the like at `at`, whose brackets pair with nothing; or 0. */
static size_t operator_length(const char *name, const char *at) {
    static const char *const signs[] = {"()", "[]", "<=>", "<<=", ">>=", "->*", "<<",
                                        ">>", "<=", ">=",  "->",  "<",   ">"};
    const size_t length = strlen("operator");
    if (strncmp(at, "operator", length) != 0 || (at > name && is_word_character(at[-1])) ||
        is_word_character(at[length]))
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (!strncmp(at + length, signs[i], strlen(signs[i]))) return length + strlen(signs[i]);
    return length;
}

/* Returns the place after the bracket that closes the one at `open`, or NULL. */
static const char *skip_group(const char *name, const char *open) {
    size_t angles = 0, others = 0; /* inside other brackets, `<` may be a comparison */
    for (const char *at = open; *at;) {
        size_t skip = *at == 'o' ? operator_length(name, at) : 0;
        if (strchr("([{", *at)) others++;
        if (strchr(")]}", *at) && !others--) return NULL;
        if (!others && *at == '<') angles++;
        if (!others && *at == '>' && at[-1] != '-') angles--;
        at += skip ? skip : 1;
        if (!angles && !others) return at;
    }
    return NULL;
}

static const char *skip_qualifiers(const char *at) {
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++)
        if (g_str_has_prefix(at, qualifiers[i])) at += strlen(qualifiers[i]);
    return at;
}

/* Rust's `<Type as Trait>` is the path itself, so only the arguments nested in it are dropped. */
static void append_rust_path(GString *out, const char *name, const char *open, const char *end) {
    g_string_append_c(out, '<');
    for (const char *at = open + 1; at < end;) {
        const char *after = *at == '<' ? skip_group(name, at) : NULL;
        if (!after) after = at + 1;
        if (after - at > TEMPLATE_ARGUMENTS_MAX)
            g_string_append(out, "<...>");
        else
            g_string_append_len(out, at, after - at);
        at = after;
    }
}

char *native_name_shorten(const char *name) {
    g_autoptr(GString) out = g_string_new(NULL);
    size_t last_word = 0, start = 0; /* what precedes the word that takes parameters is the return type */
    bool in_operator = false;
    for (const char *at = name, *end; *at; at = end) {
        size_t sign = operator_length(name, at);
        in_operator |= sign != 0;
        end = sign ? at + sign : strchr("<([{", *at) ? skip_group(name, at) : at + 1;
        if (!end) return g_strdup(name);

        bool follows_word = at > name && at[-1] != ' ';
        if (*at == '(' && follows_word && !g_str_has_prefix(at, ANONYMOUS)) {
            end = skip_qualifiers(end);
            start = last_word;
        } else if (*at == '<' && (at == name || g_str_has_prefix(at, "<impl "))) {
            append_rust_path(out, name, at, end);
        } else if (*at == '<' && end - at > TEMPLATE_ARGUMENTS_MAX) {
            g_string_append(out, "<...>");
        } else if (g_str_has_prefix(at, "{lambda(")) {
            const char *number = skip_group(name, at + strlen("{lambda"));
            g_string_append_len(g_string_append(out, "{lambda"), number, end - number);
        } else if (!g_str_has_prefix(at, "[abi:")) {
            g_string_append_len(out, at, end - at);
            if (*at == ' ' && !in_operator) last_word = out->len;
        }
    }
    return g_strdup(out->len > start ? out->str + start : name);
}
