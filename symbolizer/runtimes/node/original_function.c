#include "symbolizer/runtimes/node/original_function.h"

#include "symbolizer/runtimes/node/script_text.h"

/* Whether a mapping starts just so far before the function. */
static bool token_before(const struct source_map *map, const struct jit_name *name, size_t distance,
                         struct original_place *out) {
    if (distance >= name->column) return false;
    uint32_t column = name->column - 1 - (uint32_t)distance;
    return source_map_find(map, name->line - 1, column, out) && out->generated_column == column;
}

static double number_at(json_t *array, size_t index) {
    return json_number_value(json_array_get(array, index));
}

/* V8 names a constructor after its class: the last one of that name before it. */
static const char *name_of_class(const struct source_map *map, json_t *classes, const struct jit_name *name) {
    uint32_t hash = class_name_hash(name->function, strlen(name->function));
    for (size_t i = json_array_size(classes); i-- > 0;) {
        json_t *class = json_array_get(classes, i);
        double line = number_at(class, 0), column = number_at(class, 1);
        if (number_at(class, 2) != hash || line < 0 || column < 0 || column > INT32_MAX ||
            line > name->line - 1 || (line == name->line - 1 && column >= name->column))
            continue;
        struct original_place place;
        bool is_mapped = source_map_find(map, (uint32_t)line, (uint32_t)column, &place);
        return is_mapped && place.generated_column == column ? place.name : NULL;
    }
    return NULL;
}

/*
 * V8 gives the place of a function's parameters, or of an arrow function's start. Its name is a known
 * distance before, in one of a few forms. The nearest token that fits is the name, also if the map has no
 * other for it.
 */
static const char *original_name(const struct source_map *map, json_t *classes, const struct jit_name *name) {
    static const char *const between[] = {"",
                                          "=",
                                          " = ",
                                          "=function",
                                          "=function*",
                                          " = function",
                                          " = function ",
                                          "=async function",
                                          "=async function*"};
    enum { MINIFIED_NAME_MAX = 3 };
    /* Neither `(anonymous)`, nor a name that V8 made up from an assignment such as `a.b =`, is in the text.
     */
    if (strpbrk(name->function, "(<. ")) return NULL;
    size_t length = (size_t)g_utf8_strlen(name->function, -1);
    struct original_place token, nearest;
    if (token_before(map, name, strlen("constructor"), &token) &&
        (!token.name || !strcmp(token.name, "constructor")) && name->column > 1 &&
        source_map_find(map, name->line - 1, name->column - 2, &nearest) &&
        nearest.generated_column == token.generated_column) {
        const char *class = name_of_class(map, classes, name);
        if (class) return class;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(between); i++) {
        size_t distance = length + strlen(between[i]);
        if (!token_before(map, name, distance, &token)) continue;
        bool may_be_keyword = distance == strlen("async function") && length <= MINIFIED_NAME_MAX;
        if (token.name || !may_be_keyword) return token.name;
    }
    return NULL;
}

/* Node 18 gives no column. A line is then enough only if all of it comes from one original line. */
static bool find_whole_line(const struct source_map *map, uint32_t line, struct original_place *out) {
    if (!source_map_find(map, line, UINT32_MAX, out)) return false;
    for (struct original_place at = *out;
         at.generated_column && source_map_find(map, line, at.generated_column - 1, &at);)
        if (at.source != out->source || at.line != out->line) return false;
    return true;
}

bool original_function(const struct source_map *map, json_t *classes, struct jit_name *name) {
    struct original_place place = {0};
    /* The top level of a bundle belongs to no one source. */
    if (name->line == 1 && name->column == 1)
        place.source = source_map_only_source(map);
    else if (!name->line || !(name->column ? source_map_find(map, name->line - 1, name->column - 1, &place)
                                           : find_whole_line(map, name->line - 1, &place)))
        return false;
    if (!place.source) return false;
    const char *function = original_name(map, classes, name);
    if (function) {
        g_free(name->function);
        name->function = g_strdup(function);
    }
    g_free(name->file);
    name->file = g_strdup(place.source);
    name->line = place.line + 1;
    name->column = 0;
    return true;
}
