#include "symbolizer/symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>

enum {
    /* libiberty's own limit refuses ordinary template names. Its stack use grows with the length. */
    MANGLED_LENGTH_MAX = 8 << 10,
    /* Back references let a short name expand exponentially. */
    DEMANGLED_LENGTH_MAX = 256 << 10,
};

static bool is_number(const char *word, size_t length) {
    return length && strspn(word, "0123456789") >= length;
}

static bool is_clone_word(const char *word, size_t length) {
    static const char *const words[] = {"cold", "part",       "isra",   "constprop",   "lto_priv", "clone",
                                        "llvm", "localalias", "__uniq", "specialized", "__part"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (strlen(words[i]) == length && !memcmp(words[i], word, length)) return true;
    return false;
}

/* Other dots stay, because several compilers, and OpenMP, use them inside names. */
static size_t length_without_clone_suffixes(const char *name) {
    size_t length = strlen(name);
    for (size_t end = length;;) {
        const char *dot = memrchr(name, '.', end);
        if (!dot || dot == name) return length;
        size_t at = (size_t)(dot - name), word_length = end - at - 1;
        bool clone = is_clone_word(dot + 1, word_length);
        if (!clone && !is_number(dot + 1, word_length)) return length;
        /* A number alone marks a nested or a duplicate static function. */
        if (clone || !memchr(name, '.', at)) length = at;
        end = at;
    }
}

struct sink {
    GString *text;
    jmp_buf overflow;
};

static void sink_append(const char *text, size_t length, void *data) {
    struct sink *sink = data;
    if (sink->text->len + length > DEMANGLED_LENGTH_MAX) longjmp(sink->overflow, 1);
    g_string_append_len(sink->text, text, (gssize)length);
}

/* Does what `cplus_demangle` does, through the callback forms, which can be stopped. */
static bool demangle_into(const char *name, GString *text) {
    struct sink sink = {.text = text};
    if (setjmp(sink.overflow)) return false;
    /* Rust comes first, since its older names are valid C++ names too. */
    if (rust_demangle_callback(name, 0, sink_append, &sink)) return true;
    g_string_truncate(text, 0);
    return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, sink_append,
                                      &sink);
}

char *demangle(const char *symbol) {
    static const char internal[] = "__GI_";
    if (g_str_has_prefix(symbol, internal) && symbol[strlen(internal)]) symbol += strlen(internal);
    size_t length = length_without_clone_suffixes(symbol);
    g_autofree char *name = g_strndup(symbol, length);
    if (length <= MANGLED_LENGTH_MAX && (g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R"))) {
        g_autoptr(GString) text = g_string_sized_new(2 * length);
        if (demangle_into(name, text) && text->len) return g_string_free(g_steal_pointer(&text), false);
    }
    return g_steal_pointer(&name);
}
