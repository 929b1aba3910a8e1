#include "runner/bench/yaml_nodes.h"

#include <string.h>

#include "symbolizer/base/error.h"

enum { FILE_BYTES_MAX = 1 << 20, KEY_LENGTH_MAX = 64, MERGE_DEPTH_MAX = 4 };

static bool is_blank(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE && !node->data.scalar.length;
}

/* Only the first document is used, so benchmarks in another would silently not run. */
static bool is_last_document(yaml_parser_t *parser, struct yaml_file *file) {
    yaml_document_t next;
    if (!yaml_parser_load(parser, &next)) return false;
    const yaml_node_t *root = yaml_document_get_root_node(&next);
    bool is_last = !root || is_blank(root) ||
                   yaml_fail(file, root, "a second document starts here; remove the `---` above");
    yaml_document_delete(&next);
    return is_last;
}

/* What pasting from a web page brings along, and libyaml's messages do not name. */
static const char *likely_cause(const char *text, size_t size) {
    if (size >= 3 && !memcmp(text, "```", 3)) return "; remove the ``` lines";
    if (memmem(text, size, "\u00a0", 2)) return "; replace the file's no-break spaces with plain ones";
    return memchr(text, '\t', size) ? "; YAML is indented with spaces, not tabs" : "";
}

bool yaml_file_load(struct yaml_file *file, const char *text, size_t size) {
    if (size > FILE_BYTES_MAX) return fail(file->error, "%s is larger than 1 MiB", file->path);
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    bool loaded = yaml_parser_load(&parser, &file->document);
    if (loaded && !is_last_document(&parser, file)) {
        yaml_document_delete(&file->document);
        loaded = false;
    }
    size_t line = parser.problem_mark.line + 1;
    for (size_t i = 0; parser.error == YAML_READER_ERROR && i < MIN(parser.problem_offset, size); i++)
        line += text[i] == '\n';
    if (parser.error)
        fail(file->error, "%s:%zu: %s%s%s%s", file->path, line, parser.problem ? parser.problem : "not YAML",
             parser.context ? " " : "", parser.context ? parser.context : "",
             parser.error == YAML_READER_ERROR ? "; save it as UTF-8" : likely_cause(text, size));
    yaml_parser_delete(&parser);
    return loaded;
}

bool yaml_fail(struct yaml_file *file, const yaml_node_t *node, const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    g_autofree char *cause = g_strdup_vprintf(format, rest);
    va_end(rest);
    return fail(file->error, "%s:%zu: %s", file->path, node ? node->start_mark.line + 1 : 1, cause);
}

static size_t edit_distance(const char *typed, const char *known) {
    size_t row[KEY_LENGTH_MAX + 1], length = strlen(known);
    for (size_t j = 0; j <= KEY_LENGTH_MAX; j++) row[j] = j;
    for (; *typed; typed++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(*typed) != known[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

bool yaml_fail_unknown(struct yaml_file *file, const yaml_node_t *key, const char *const *known) {
    g_assert(*known);
    const char *typed = (const char *)key->data.scalar.value, *nearest = *known;
    for (const char *const *each = known; *each; each++)
        if (edit_distance(typed, *each) < edit_distance(typed, nearest)) nearest = *each;
    if (edit_distance(typed, nearest) <= MAX(strlen(typed), strlen(nearest)) * 3 / 5)
        return yaml_fail(file, key, "unknown key \"%s\"; did you mean \"%s\"?", typed, nearest);
    g_autofree char *all = g_strjoinv(", ", (char **)known);
    return yaml_fail(file, key, "unknown key \"%s\"; use one of %s", typed, all);
}

const char *yaml_text(struct yaml_file *file, const yaml_node_t *node, const char *what) {
    if (node->type == YAML_SCALAR_NODE) return (const char *)node->data.scalar.value;
    yaml_fail(file, node, "%s must be a single value", what);
    return NULL;
}

static bool visit_pairs(struct yaml_file *file, const yaml_node_t *mapping, const char *what,
                        yaml_visitor *visit, void *context, int depth) {
    if (mapping && is_blank(mapping)) return true; /* all its lines are commented out */
    if (!mapping || mapping->type != YAML_MAPPING_NODE || depth > MERGE_DEPTH_MAX)
        return yaml_fail(file, mapping, "%s must be lines of `key: value`", what);
    for (int merging = 1; merging >= 0; merging--) {
        g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
        for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
             pair < mapping->data.mapping.pairs.top; pair++) {
            const yaml_node_t *key = yaml_document_get_node(&file->document, pair->key),
                              *value = yaml_document_get_node(&file->document, pair->value);
            const char *name = yaml_text(file, key, "a key");
            if (!name) return false;
            if (!g_hash_table_add(seen, (char *)name))
                return yaml_fail(file, key, "\"%s\" is given twice", name);
            if ((strcmp(name, "<<") == 0) != merging) continue;
            if (!(merging ? visit_pairs(file, value, "what << merges", visit, context, depth + 1)
                          : visit(file, key, name, value, context)))
                return false;
        }
    }
    return true;
}

bool yaml_each_pair(struct yaml_file *file, const yaml_node_t *mapping, const char *what, yaml_visitor *visit,
                    void *context) {
    return visit_pairs(file, mapping, what, visit, context, 0);
}
