#include "symbolizer/runtimes/node/script_text.h"

#include "common/hash.h"
#include "common/text.h"

/* What a module loader or a test runner puts before the first line is shorter. */
enum { WRAPPER_MAX = 512 };

/* A place in the text, as JavaScript counts: from 0, in UTF-16 units. */
struct position {
    const char *at;
    uint32_t offset, line, line_offset;
};

/* Goes on to `end`, or to the start of the next line. Returns whether it got to a new line. */
static bool advance(struct position *position, const char *end) {
    const uint8_t *at = (const uint8_t *)position->at;
    uint32_t offset = position->offset;
    bool ends_line = false;
    while (!ends_line && at < (const uint8_t *)end) {
        if (*at < 0x80) {
            ends_line = *at == '\n' || (*at == '\r' && at[1] != '\n');
            at++;
            offset++;
            continue;
        }
        gunichar character = g_utf8_get_char((const char *)at);
        ends_line = character == 0x2028 || character == 0x2029;
        at = (const uint8_t *)g_utf8_next_char(at);
        offset += character > 0xffff ? 2 : 1;
    }
    *position = (struct position){(const char *)at, offset, position->line + ends_line,
                                  ends_line ? offset : position->line_offset};
    return ends_line;
}

enum script_fit script_text_fit(const char *text, size_t size, const struct script *script) {
    /* By how much the script's offsets can be ahead of the file's. A loader may drop a byte order mark. */
    int64_t mark = g_str_has_prefix(text, "\xef\xbb\xbf"), least = -mark, most = WRAPPER_MAX;
    /* A script may be part of a file, and say at which line it starts. */
    if (script->lines[0]) least = INT32_MIN;
    struct position position = {.at = text};
    uint32_t start = 0;
    bool has_next = advance(&position, text + size);
    for (unsigned sample = 0, line = 0; sample < SCRIPT_SAMPLES; sample++) {
        for (; has_next && line < script->lines[sample]; line++) {
            start = position.offset;
            has_next = advance(&position, text + size);
        }
        int64_t offset = script_sample_offset(script->length, sample);
        if (line) most = MIN(most, offset - start);
        if (has_next) least = MAX(least, offset - position.offset + 1);
    }
    while (advance(&position, text + size)) {
    }
    uint32_t last_line = script->lines[SCRIPT_SAMPLES - 1];
    int64_t growth = (int64_t)script->length - position.offset;
    if (last_line == position.line && growth >= -mark && growth <= 0 && least <= growth && growth <= most)
        return FIT_SAME_TEXT;
    if (least <= most && (script->lines[0] || (last_line >= position.line && growth >= least)))
        return FIT_WRAPPED;
    return last_line == position.line ? FIT_SAME_LINES : FIT_OTHER_TEXT;
}

static const char *find_last(const char *start, const char *end, const char *needle) {
    const char *last = NULL;
    for (const char *at = start; (at = memmem(at, (size_t)(end - at), needle, strlen(needle))); at++)
        last = at;
    return last;
}

/* The link in the last comment of these bytes that opens with `opening`. */
static char *link_in(const char *start, const char *end, const char *opening) {
    const char *key = find_last(start, end, "sourceMappingURL="), *mark = key;
    while (mark && mark > start && g_ascii_isspace(mark[-1])) mark--;
    if (!mark || mark - start < 3 || !strchr("#@", mark[-1]) || !text_after(mark - 3, opening)) return NULL;
    const char *url = strchr(key, '=') + 1;
    g_autofree char *link = g_strstrip(g_strndup(url, (size_t)(end - url)));
    /* A tool's own code can hold the same words in a string. */
    return *link && !strpbrk(link, "\"'`") ? g_steal_pointer(&link) : NULL;
}

char *script_text_link(const char *text, size_t size) {
    for (size_t end = size, line = size;;) {
        while (end && g_ascii_isspace(text[end - 1])) end--;
        if (line >= end) {
            const char *newline = memrchr(text, '\n', end);
            for (line = newline ? (size_t)(newline - text) : 0; line < end && g_ascii_isspace(text[line]);)
                line++;
        }
        if (!end) return NULL;
        bool is_comment_line = text_after(text + line, "//");
        if (is_comment_line || end < strlen("/**/") || !text_after(text + end - 2, "*/")) {
            char *link = link_in(text + line, text + end, "//");
            if (link || !is_comment_line) return link;
            end = line;
            continue;
        }
        size_t start = end - strlen("/**/");
        while (start && !text_after(text + start, "/*")) start--;
        char *link = link_in(text + start, text + end - 2, "/*");
        if (link) return link;
        end = start;
    }
}

uint32_t class_name_hash(const char *name, size_t size) { return (uint32_t)hash_bytes(name, size); }

static bool is_name_character(char c) { return g_ascii_isalnum(c) || c == '_' || c == '$'; }

/* Finds the name in `class name` or else in `name = class`, and returns its size. */
static size_t class_name(const char *text, const char *keyword, const char **name) {
    const char *start = keyword + strlen("class"), *end;
    if ((keyword > text && is_name_character(keyword[-1])) || is_name_character(*start)) return 0;
    for (end = start += strspn(start, " "); is_name_character(*end);) end++;
    if (end == start || text_after(start, "extends ") || text_after(start, "extends(")) {
        for (end = keyword; end > text && (end[-1] == ' ' || end[-1] == '=');) end--;
        for (start = end; start > text && is_name_character(start[-1]);) start--;
        if (!memchr(end, '=', (size_t)(keyword - end))) return 0;
    }
    *name = start;
    return (size_t)(end - start);
}

json_t *script_text_classes(const char *text, size_t size) {
    json_t *classes = json_array();
    struct position position = {.at = text};
    for (const char *at = text, *name;
         (at = memmem(at, size - (size_t)(at - text), "class", strlen("class"))); at++) {
        size_t name_size = class_name(text, at, &name);
        if (!name_size || name < position.at) continue;
        while (advance(&position, name)) {
        }
        json_array_append_new(classes, json_pack("[I,I,I]", (json_int_t)position.line,
                                                 (json_int_t)(position.offset - position.line_offset),
                                                 (json_int_t)class_name_hash(name, name_size)));
    }
    return classes;
}
