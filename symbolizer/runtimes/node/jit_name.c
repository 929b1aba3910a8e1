#include "symbolizer/runtimes/node/jit_name.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "common/text.h"

#define ANONYMOUS "(anonymous)"
#define TOP_LEVEL "(top level)"

static const char *after_any(const char *text, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (text_after(text, *prefixes)) return text + strlen(*prefixes);
    return NULL;
}

#define AFTER_ANY(text, ...) after_any(text, (const char *const[]){__VA_ARGS__, NULL})

/* Cuts a separator and a number off the end. */
static bool cut_number(char *text, char separator, int64_t *number) {
    char *mark = strrchr(text, separator);
    if (!mark || !g_ascii_string_to_signed(mark + 1, 10, INT32_MIN, UINT32_MAX, number, NULL)) return false;
    *mark = '\0';
    return true;
}

/* An `o` marks on-stack replacement, and a `'` code for one closure. Code that is never optimized has no
 * mark. */
static const char *skip_tier(const char *text) {
    const char *rest = AFTER_ANY(text, "~", "^", "+", "*", "o+", "o*");
    return rest ? rest + (*rest == '\'') : text;
}

static bool starts_location(const char *text) {
    const char *scheme_end = text;
    while (g_ascii_isalnum(*scheme_end) || *scheme_end == '-') scheme_end++;
    return AFTER_ANY(text, "/", "node:") || (scheme_end > text && text_after(scheme_end, "://"));
}

/*
 * Finds the space in `function file`, where both can hold spaces. The last that a path or URL follows is
 * taken, since a method named `GET /users` is more common than a folder whose name ends in a space.
 */
static char *find_separator(char *text) {
    if (*text == ' ') return text;
    for (size_t i = strlen(text); i-- > 0;)
        if (text[i] == ' ' && (text[i + 1] == '\0' || starts_location(text + i + 1))) return text + i;
    const char *property = AFTER_ANY(text, "get ", "set ");
    char *space = property ? (char *)strchr(property, ' ') : NULL;
    return space ? space : strchr(text, ' ');
}

static char *file_of(const char *location) {
    if (*location == '\0') return NULL;
    const char *path = text_after(location, "file://");
    char *file = path && *path == '/' ? g_uri_unescape_segment(path, path + strcspn(path, "?#"), NULL) : NULL;
    return file ? file : g_strdup(location);
}

/* `:line:column`, or from Node 18 `:line`. A wrapper that a loader hides by an offset lies before 1:1. */
static void cut_place(char *text, struct jit_name *name) {
    int64_t last, line;
    if (!cut_number(text, ':', &last)) return;
    bool has_column = cut_number(text, ':', &line);
    if (!has_column) line = last;
    name->line = (uint32_t)MAX(line, 1);
    if (has_column) name->column = line < 1 ? 1 : (uint32_t)MAX(last, 1);
}

/* `<tier>function file:line:column` */
static void parse_javascript(struct jit_name *name, const char *text, bool is_script) {
    g_autofree char *function = g_strdup(skip_tier(text));
    cut_place(function, name);
    char *separator = find_separator(function);
    if (separator) {
        *separator = '\0';
        name->file = file_of(separator + 1);
    }
    /* A CommonJS module, and a script once it is optimized, is a function without a name at 1:1. */
    bool top_level = is_script || (name->line == 1 && name->column == 1);
    name->kind = JIT_JS;
    name->function = g_strdup(*function ? function : top_level ? TOP_LEVEL : ANONYMOUS);
}

/* `function-index-compiler`, where a wrapper may have `<anonymous>` for its index. */
static bool parse_wasm(struct jit_name *name, const char *text) {
    const char *compiler = strrchr(text, '-');
    const char *rest = compiler ? AFTER_ANY(compiler, "-liftoff", "-turbofan", "-none") : NULL;
    if (!rest || *rest) return false;

    char *function = g_strndup(text, (size_t)(compiler - text));
    int64_t index;
    if (!cut_number(function, '-', &index) && g_str_has_suffix(function, "-<anonymous>"))
        *strrchr(function, '-') = '\0';
    name->kind = text_after(function, "wasm-to-js") ? JIT_BUILTIN : JIT_WASM;
    name->function = function;
    return true;
}

/* `RegExp:source`, or from Node 24 `RegExp.> src: 'source' flags: 'g'`, with `<` for two-byte text. */
static bool parse_regexp(struct jit_name *name, const char *text) {
    static const char flags_mark[] = "' flags: '";
    const char *quoted = AFTER_ANY(text, "RegExp.< src: '", "RegExp.> src: '");
    const char *source = quoted ? quoted : text_after(text, "RegExp:");
    if (!source) return false;

    const char *mark = quoted ? g_strrstr(source, flags_mark) : NULL;
    const char *flags = mark ? mark + strlen(flags_mark) : "";
    int source_length = (int)(mark ? (size_t)(mark - source) : strlen(source));
    name->kind = JIT_REGEXP;
    name->function =
        g_strdup_printf("RegExp /%.*s/%.*s", source_length, source, (int)strcspn(flags, "'"), flags);
    return true;
}

void jit_name_init(struct jit_name *name, const char *text) {
    *name = (struct jit_name){.kind = JIT_OTHER};
    const char *rest;
    if ((rest = AFTER_ANY(text, "JS:", "LazyCompile:", "Function:", "InterpretedFunction:"))) {
        if (!parse_wasm(name, rest)) parse_javascript(name, rest, false);
    } else if ((rest = AFTER_ANY(text, "Script:", "Eval:"))) {
        parse_javascript(name, rest, true);
    } else if (!parse_regexp(name, text)) {
        if (AFTER_ANY(text, "Builtin:", "BytecodeHandler:", "Stub:", "Handler:")) name->kind = JIT_BUILTIN;
        name->function = g_strdup(text);
    }
    if (*name->function == '\0') {
        g_free(name->function);
        name->function = g_strdup(ANONYMOUS);
    }
}

void jit_name_deinit(struct jit_name *name) {
    g_clear_pointer(&name->function, g_free);
    g_clear_pointer(&name->file, g_free);
}

bool jit_name_is_interpreted(const char *text) {
    const char *rest = AFTER_ANY(text, "JS:", "Script:", "Eval:");
    return rest && (*rest == '~' || skip_tier(rest) == rest);
}
