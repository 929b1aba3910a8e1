#include "symbolizer/runtimes/node/source_map.h"

#include <glib.h>

#include "base/order.h"
#include "common/runtimes/node/source_map_text.h"

enum field { COLUMN, SOURCE, SOURCE_LINE, SOURCE_COLUMN, NAME, FIELD_COUNT };

#define NONE UINT32_MAX

struct mapping {
    uint32_t line, column;
    uint32_t source, source_line, source_column, name; /* `source` and `name` may be NONE */
};

struct source_map {
    GStringChunk *strings;
    GPtrArray *sources, *names; /* of all sections; NULL where the map has no string */
    GArray *mappings;           /* by line and column */
    bool is_damaged;
};

/* One plain map, at its place in the whole. */
struct section {
    uint32_t line, column;
    guint first_source, first_name;
};

char *source_map_resolve(const char *url, const char *folder) {
    if (g_str_has_prefix(url, "file://"))
        url += strlen(g_str_has_prefix(url, "file://localhost/") ? "file://localhost" : "file://");
    else if (!folder || strstr(url, "://"))
        return g_strdup(url);
    g_autofree char *path = g_uri_unescape_string(url, NULL);
    return g_canonicalize_filename(path ? path : url, folder ? folder : "/");
}

static bool read_vlq(const char **at, int64_t *sum) {
    enum { CONTINUES = 32, DIGIT_BITS = 5, SHIFT_MAX = 35 };
    uint64_t value = 0;
    for (unsigned shift = 0;; shift = MIN(shift + DIGIT_BITS, (unsigned)SHIFT_MAX)) {
        int digit = base64_value(**at);
        if (digit < 0) return false;
        ++*at;
        value |= (uint64_t)(digit % CONTINUES) << shift;
        if (value > UINT32_MAX) return false;
        if (digit < CONTINUES) break;
    }
    *sum += value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
    return true;
}

static bool is_below(int64_t value, int64_t limit) { return value >= 0 && value < limit; }

static void add_segment(struct source_map *map, const struct section *section, uint32_t line,
                        const int64_t *sums, int count) {
    const int64_t limit = (int64_t)INT32_MAX + 1;
    bool has_source = count > SOURCE_COLUMN &&
                      is_below(sums[SOURCE], map->sources->len - section->first_source) &&
                      is_below(sums[SOURCE_LINE], limit) && is_below(sums[SOURCE_COLUMN], limit);
    bool has_name = count > NAME && is_below(sums[NAME], map->names->len - section->first_name);
    bool has_column = count > COLUMN && is_below(sums[COLUMN], limit);
    map->is_damaged |= !has_column || has_source != (count > SOURCE) || has_name != (count > NAME);
    struct mapping mapping = {
        .line = section->line + line,
        .column = (line ? 0 : section->column) + (uint32_t)sums[COLUMN],
        .source = has_source ? section->first_source + (uint32_t)sums[SOURCE] : NONE,
        .source_line = (uint32_t)sums[SOURCE_LINE],
        .source_column = (uint32_t)sums[SOURCE_COLUMN],
        .name = has_name ? section->first_name + (uint32_t)sums[NAME] : NONE,
    };
    if (has_column) g_array_append_val(map->mappings, mapping);
}

static bool ends_segment(char c) { return c == ',' || c == ';' || !c; }

/* Each number builds on those before, so nothing is kept after one that cannot be read. */
static void read_mappings(struct source_map *map, const struct section *section, const char *at) {
    int64_t sums[FIELD_COUNT] = {0};
    for (uint32_t line = 0; *at; at++) {
        int count = 0;
        bool is_readable = true;
        while (is_readable && !ends_segment(*at))
            is_readable = count < FIELD_COUNT && read_vlq(&at, &sums[count++]);
        if (!is_readable) {
            /* Or the mapping before would cover the rest of the line. */
            sums[COLUMN]++;
            add_segment(map, section, line, sums, 1);
            map->is_damaged = true;
            return;
        }
        if (count || *at == ',') add_segment(map, section, line, sums, count);
        if (!*at) return;
        if (*at == ',') continue;
        line++;
        sums[COLUMN] = 0;
    }
}

static void read_sources(struct source_map *map, json_t *json, const char *folder) {
    json_t *root_json = json_object_get(json, "sourceRoot"), *sources = json_object_get(json, "sources"),
           *source;
    map->is_damaged |=
        !json_is_array(sources) || (root_json && !json_is_string(root_json) && !json_is_null(root_json));
    const char *root = json_is_string(root_json) ? json_string_value(root_json) : "";
    size_t index;
    json_array_foreach(sources, index, source) {
        map->is_damaged |= !json_is_string(source) && !json_is_null(source);
        const char *name = json_is_string(source) ? json_string_value(source) : "";
        g_autofree char *url =
            g_strconcat(root, *root && !g_str_has_suffix(root, "/") ? "/" : "", name, NULL);
        g_autofree char *path = source_map_resolve(url, folder);
        g_ptr_array_add(map->sources, *name ? g_string_chunk_insert_const(map->strings, path) : NULL);
    }
}

static void read_plain_map(struct source_map *map, json_t *json, const char *folder, uint32_t line,
                           uint32_t column) {
    struct section section = {line, column, map->sources->len, map->names->len};
    read_sources(map, json, folder);
    json_t *names = json_object_get(json, "names"), *name;
    map->is_damaged |= names && !json_is_array(names) && !json_is_null(names);
    size_t index;
    json_array_foreach(names, index, name) {
        const char *text = json_string_value(name);
        map->is_damaged |= !text;
        g_ptr_array_add(map->names, text && *text ? g_string_chunk_insert(map->strings, text) : NULL);
    }
    const char *mappings = json_string_value(json_object_get(json, "mappings"));
    map->is_damaged |= !mappings;
    if (mappings) read_mappings(map, &section, mappings);
}

static int by_place(const void *left, const void *right) {
    const struct mapping *a = left, *b = right;
    return a->line != b->line ? ORDER(a->line, b->line) : ORDER(a->column, b->column);
}

static bool read_offset(json_t *section, const char *key, uint32_t *out) {
    json_t *number = json_object_get(json_object_get(section, "offset"), key);
    double value = json_number_value(number);
    if (!json_is_number(number) || value < 0 || value > INT32_MAX) return false;
    *out = (uint32_t)value;
    return true;
}

static struct mapping *last_mapping(const struct source_map *map) {
    return &g_array_index(map->mappings, struct mapping, map->mappings->len - 1);
}

static void read_index_map(struct source_map *map, json_t *json, const char *folder) {
    json_t *sections = json_object_get(json, "sections"), *section;
    map->is_damaged |= !json_is_array(sections) || json_object_get(json, "mappings");
    struct mapping previous = {0};
    size_t index;
    json_array_foreach(sections, index, section) {
        /* It maps to nothing, and so ends the last mapping of the section before. */
        struct mapping start = {.source = NONE, .name = NONE};
        if (!read_offset(section, "line", &start.line) || !read_offset(section, "column", &start.column) ||
            by_place(&start, &previous) < 0) {
            map->is_damaged = true;
            continue;
        }
        map->is_damaged |=
            map->mappings->len && !by_place(&start, &previous) && last_mapping(map)->source != NONE;
        /* Turbopack's sections can run a little into the next. */
        while (map->mappings->len && by_place(last_mapping(map), &start) >= 0)
            g_array_set_size(map->mappings, map->mappings->len - 1);
        g_array_append_val(map->mappings, start);
        read_plain_map(map, json_object_get(section, "map"), folder, start.line, start.column);
        previous = start;
    }
}

struct source_map *source_map_new(json_t *json, const char *folder) {
    struct source_map *map = g_new(struct source_map, 1);
    *map = (struct source_map){g_string_chunk_new(4096), g_ptr_array_new(), g_ptr_array_new(),
                               g_array_new(FALSE, FALSE, sizeof(struct mapping)), false};
    if (json_object_get(json, "sections"))
        read_index_map(map, json, folder);
    else
        read_plain_map(map, json, folder, 0, 0);
    g_array_sort(map->mappings, by_place); /* stable */
    return map;
}

void source_map_free(struct source_map *map) {
    if (!map) return;
    g_string_chunk_free(map->strings);
    g_ptr_array_unref(map->sources);
    g_ptr_array_unref(map->names);
    g_array_unref(map->mappings);
    g_free(map);
}

bool source_map_is_damaged(const struct source_map *map) { return map->is_damaged; }

const char *source_map_only_source(const struct source_map *map) {
    return map->sources->len == 1 ? map->sources->pdata[0] : NULL;
}

bool source_map_find(const struct source_map *map, uint32_t line, uint32_t column,
                     struct original_place *out) {
    const struct mapping *all = (const struct mapping *)map->mappings->data,
                         wanted = {.line = line, .column = column};
    size_t low = 0, high = map->mappings->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (by_place(&all[middle], &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || all[low - 1].line != line) return false;
    const struct mapping *found = &all[low - 1];
    *out = (struct original_place){found->column,
                                   found->source == NONE ? NULL : map->sources->pdata[found->source],
                                   found->name == NONE ? NULL : map->names->pdata[found->name],
                                   found->source_line, found->source_column};
    return true;
}
