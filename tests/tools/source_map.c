/*
 * Usage: source_map MAP [LINE COLUMN]...
 * Reads a map as a profile would hold it. Prints JSON: whether it is damaged, and where each place leads.
 */
#include "symbolizer/runtimes/node/source_map.h"

#include <glib.h>
#include <stdio.h>

#include "common/runtimes/node/source_map_text.h"

int main(int count, char **words) {
    g_autofree char *text = NULL;
    size_t size;
    if (count < 2 || !g_file_get_contents(words[1], &text, &size, NULL)) return 2;
    json_auto_t *json = json_loadb(text, source_map_strip(text, size), SOURCE_MAP_JSON_FLAGS, NULL);
    g_autofree char *folder = g_path_get_dirname(words[1]);
    struct source_map *map = source_map_new(json, folder);
    json_t *places = json_array();
    for (int i = 2; i + 1 < count; i += 2) {
        struct original_place place = {0};
        source_map_find(map, strtoul(words[i], NULL, 10), strtoul(words[i + 1], NULL, 10), &place);
        json_array_append_new(places, json_pack("[s?, I, I, s?]", place.source, (json_int_t)place.line,
                                                (json_int_t)place.column, place.name));
    }
    json_auto_t *result = json_pack("{s:b, s:o}", "damaged", source_map_is_damaged(map), "places", places);
    source_map_free(map);
    return json_dumpf(result, stdout, 0) != 0;
}
