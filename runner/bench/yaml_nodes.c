#include "runner/bench/yaml_nodes.h"

#include <string.h>

#include "base/error.h"

enum { FILE_BYTES_MAX = 1 << 20, KEY_LENGTH_MAX = 64, MERGED_MAX = 64 };

bool yaml_is_null(const yaml_node_t *node) {
    static const char *const spellings[] = {"", "~", "null", "Null", "NULL", NULL};
    return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           g_strv_contains(spellings, (const char *)node->data.scalar.value);
}

/* Only the first document is used, so benchmarks in another would silently not run. */
static bool is_last_document(yaml_parser_t *parser, struct yaml_file *file) {
    yaml_document_t next;
    if (!yaml_parser_load(parser, &next)) return false;
    const yaml_node_t *root = yaml_document_get_root_node(&next);
    bool is_last = !root || yaml_is_null(root) ||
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

bool yaml_is_own_key(struct yaml_file *file, const yaml_node_t *mapping, const yaml_node_t *key) {
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         pair < mapping->data.mapping.pairs.top; pair++) {
        if (yaml_document_get_node(&file->document, pair->key) == key) return true;
    }
    return false;
}

/* A mapping and those that it merges, each once. An earlier one wins over a later one. */
struct layers {
    GPtrArray *mappings;
    GHashTable *first_null; /* key -> the number, from 1, of the first mapping in which it is null */
};

static bool add_layer(struct yaml_file *file, const yaml_node_t *mapping, const char *what,
                      struct layers *layers);

static bool add_merged(struct yaml_file *file, const yaml_node_t *value, struct layers *layers) {
    static const char what[] = "what << merges";
    if (value->type != YAML_SEQUENCE_NODE) return add_layer(file, value, what, layers);
    for (const yaml_node_item_t *item = value->data.sequence.items.start;
         item < value->data.sequence.items.top; item++)
        if (!add_layer(file, yaml_document_get_node(&file->document, *item), what, layers)) return false;
    return true;
}

static bool add_layer(struct yaml_file *file, const yaml_node_t *mapping, const char *what,
                      struct layers *layers) {
    if (yaml_is_null(mapping) || g_ptr_array_find(layers->mappings, mapping, NULL)) return true;
    if (mapping->type != YAML_MAPPING_NODE)
        return yaml_fail(file, mapping, "%s must be lines of `key: value`", what);
    if (layers->mappings->len > MERGED_MAX)
        return yaml_fail(file, mapping, "<< merges more than %d mappings", MERGED_MAX);
    g_ptr_array_add(layers->mappings, (yaml_node_t *)mapping);

    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const yaml_node_t *merged = NULL;
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         pair < mapping->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(&file->document, pair->key),
                          *value = yaml_document_get_node(&file->document, pair->value);
        char *name = (char *)yaml_text(file, key, "a key");
        if (!name) return false;
        if (!g_hash_table_add(seen, name)) return yaml_fail(file, key, "\"%s\" is given twice", name);
        if (!strcmp(name, "<<")) merged = value;
        if (yaml_is_null(value) && !g_hash_table_contains(layers->first_null, name))
            g_hash_table_insert(layers->first_null, name, GUINT_TO_POINTER(layers->mappings->len));
    }
    return !merged || add_merged(file, merged, layers);
}

bool yaml_each_pair(struct yaml_file *file, const yaml_node_t *mapping, const char *what, yaml_visitor *visit,
                    void *context) {
    g_autoptr(GPtrArray) mappings = g_ptr_array_new();
    g_autoptr(GHashTable) first_null = g_hash_table_new(g_str_hash, g_str_equal);
    if (!add_layer(file, mapping, what, &(struct layers){mappings, first_null})) return false;
    for (guint number = mappings->len; number > 0; number--) {
        const yaml_node_t *layer = mappings->pdata[number - 1];
        for (const yaml_node_pair_t *pair = layer->data.mapping.pairs.start;
             pair < layer->data.mapping.pairs.top; pair++) {
            const yaml_node_t *key = yaml_document_get_node(&file->document, pair->key);
            const char *name = (const char *)key->data.scalar.value;
            guint null_in = GPOINTER_TO_UINT(g_hash_table_lookup(first_null, name));
            if (!strcmp(name, "<<") || (null_in && null_in < number)) continue;
            if (!visit(file, key, name, yaml_document_get_node(&file->document, pair->value), context))
                return false;
        }
    }
    return true;
}
