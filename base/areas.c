#include "base/areas.h"

#include <string.h>

enum { GUARD_BYTES_MAX = 64 << 10, ARENA_BYTES = 64 << 20 };

static bool parse_area(char *line, struct area *out) {
    char *at;
    struct area area = {.start = g_ascii_strtoull(line, &at, 16)};
    if (*at != '-') return false;
    area.end = g_ascii_strtoull(at + 1, &at, 16);
    if (strnlen(at, sizeof " rwxp ") < sizeof " rwxp ") return false;
    area.protection = at + 1;
    area.offset = g_ascii_strtoull(at + strlen(" rwxp "), &at, 16);
    area.identity = at += *at == ' ';
    area.has_file =
        g_ascii_strtoull(at + strcspn(at, " "), &at, 10) || !g_str_has_prefix(area.identity, "00:00");
    area.name = at + strspn(at, " ");
    *out = area;
    return true;
}

GArray *areas_parse(char *maps) {
    GArray *areas = g_array_set_size(g_array_new(TRUE, TRUE, sizeof(struct area)), 1);
    struct area area;
    for (char *line; (line = strsep(&maps, "\n"));) {
        /* The kernel's own page lies where no read reaches. The list can change while it is read. */
        if (parse_area(line, &area) && (int64_t)area.start >= 0 &&
            area.start >= g_array_index(areas, struct area, areas->len - 1).end)
            g_array_append_val(areas, area);
    }
    return areas;
}

const struct area *areas_find(const GArray *areas, uint64_t address) {
    const struct area *all = (const struct area *)areas->data;
    size_t last_below = 0;
    for (size_t count = areas->len; count > 1; count -= count / 2)
        if (all[last_below + count / 2].start <= address) last_below += count / 2;
    return address < all[last_below].end ? &all[last_below] : NULL;
}

bool area_is_closed(const struct area *area) {
    return area->protection && g_str_has_prefix(area->protection, "---");
}

/* What a heap of glibc's does not use yet is closed. Another mapping can start at such an address by chance.
 */
bool area_is_arena(const struct area *area) {
    const struct area *above = area + 1;
    bool is_padded = above->start == area->end && area_is_closed(above) &&
                     above->end / ARENA_BYTES > area->end / ARENA_BYTES;
    return area->start % ARENA_BYTES == 0 && (area->end % ARENA_BYTES == 0 || is_padded);
}

bool area_is_above_guard(const struct area *area) {
    const struct area *below = area - 1;
    return below->end == area->start && area_is_closed(below) && below->end - below->start <= GUARD_BYTES_MAX;
}
