#include "symbolizer/jit/source_map.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "symbolizer/base/order.h"

enum field { COLUMN, SOURCE, SOURCE_LINE, SOURCE_COLUMN, NAME, FIELD_COUNT };

/* All count from 0. */
struct mapping {
    uint32_t line, column;
    uint32_t source, source_line, name; /* `source` and `name` may be past their arrays: there is none */
};

struct source_map {
    json_t *sources, *names;
    GArray *mappings; /* by line and column */
};

static bool read_vlq(const char **at, uint32_t *sum) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 35; shift += 5) {
        const char *digit = **at ? strchr(digits, **at) : NULL;
        if (!digit) return false;
        ++*at;
        value |= (uint64_t)((digit - digits) & 31) << shift;
        if ((digit - digits) & 32) continue;
        *sum += (uint32_t)(value & 1 ? -(value >> 1) : value >> 1);
        return true;
    }
    return false;
}

static int by_place(const void *left, const void *right) {
    const struct mapping *a = left, *b = right;
    return a->line != b->line ? ORDER(a->line, b->line) : ORDER(a->column, b->column);
}

/* Keeps what comes before any damage. */
static GArray *read_mappings(const char *at) {
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping));
    uint32_t line = 0, sums[FIELD_COUNT] = {0};
    while (*at) {
        int count = 0;
        while (count < FIELD_COUNT && read_vlq(&at, &sums[count])) count++;
        struct mapping mapping = {line, sums[COLUMN], count > SOURCE_LINE ? sums[SOURCE] : UINT32_MAX,
                                  sums[SOURCE_LINE], count > NAME ? sums[NAME] : UINT32_MAX};
        if (count) g_array_append_val(mappings, mapping);
        if (*at != ',' && *at != ';') break;
        if (*at++ == ',') continue;
        line++;
        sums[COLUMN] = 0;
    }
    g_array_sort(mappings, by_place);
    return mappings;
}

struct source_map *source_map_new(json_t *json) {
    const char *mappings = json_string_value(json_object_get(json, "mappings"));
    if (!mappings) return NULL;
    struct source_map *map = g_new(struct source_map, 1);
    *map = (struct source_map){json_incref(json_object_get(json, "sources")),
                               json_incref(json_object_get(json, "names")), read_mappings(mappings)};
    return map;
}

void source_map_free(struct source_map *map) {
    if (!map) return;
    json_decref(map->sources);
    json_decref(map->names);
    g_array_unref(map->mappings);
    g_free(map);
}

/* The mapping that covers a place, or NULL. */
static const struct mapping *mapping_at(const struct source_map *map, uint32_t line, uint32_t column) {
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
    return low && all[low - 1].line == line ? &all[low - 1] : NULL;
}

/* V8 gives the place of a function's parameters. Its name is a known distance before, in one of a few forms.
 */
static const char *original_name(const struct source_map *map, const struct jit_name *name) {
    static const char *const between[] = {"", "=", " = ", "=function", " = function", " = function "};
    for (size_t i = 0; i < G_N_ELEMENTS(between); i++) {
        uint32_t column = name->column - 1 - (uint32_t)(strlen(name->function) + strlen(between[i]));
        const struct mapping *mapping =
            column < name->column ? mapping_at(map, name->line - 1, column) : NULL;
        if (mapping && mapping->column == column)
            return json_string_value(json_array_get(map->names, mapping->name));
    }
    return NULL;
}

/* Node 18 gives no column. A line is then enough only if all of it comes from one original line. */
static bool is_ambiguous(const struct source_map *map, const struct jit_name *name) {
    const struct mapping *all = (const struct mapping *)map->mappings->data;
    const struct mapping *last = name->column ? NULL : mapping_at(map, name->line - 1, UINT32_MAX);
    for (const struct mapping *at = last; at && at > all && at[-1].line == last->line; at--)
        if (at[-1].source != last->source || at[-1].source_line != last->source_line) return true;
    return false;
}

void source_map_apply(const struct source_map *map, struct jit_name *name) {
    if (is_ambiguous(map, name)) return;
    /* The top level of a bundle belongs to no one source. */
    bool is_top_level = name->line == 1 && name->column == 1;
    const struct mapping *mapping = is_top_level && json_array_size(map->sources) == 1
                                        ? &(struct mapping){.name = UINT32_MAX}
                                    : is_top_level ? NULL
                                                   : mapping_at(map, name->line - 1, name->column - 1);
    const char *source = mapping ? json_string_value(json_array_get(map->sources, mapping->source)) : NULL;
    if (!source) return;
    const char *function = original_name(map, name);
    if (function && *function) {
        g_free(name->function);
        name->function = g_strdup(function);
    }
    g_free(name->file);
    name->file = g_strdup(source);
    name->line = mapping->source_line + 1;
    name->column = 0;
}
