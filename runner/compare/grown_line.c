#include "runner/compare/grown_line.h"

enum { NOTABLE_PART = 4 };

static GPtrArray *lines_of(const struct benchmark *benchmark, enum gated_figure figure) {
    GPtrArray *lines = g_ptr_array_new();
    for (guint i = 0; benchmark && i < benchmark->lines->len; i++)
        if (g_array_index(benchmark->lines, struct heavy_line, i).figure == figure)
            g_ptr_array_add(lines, &g_array_index(benchmark->lines, struct heavy_line, i));
    return lines;
}

static uint64_t distance(uint64_t a, uint64_t b) { return a > b ? a - b : b - a; }

/* The line of the same function that is nearest in value, or with `by_number` in number. Returns its index,
 * or -1. */
static int find_partner(const GPtrArray *lines, const struct heavy_line *line, bool by_number,
                        uint64_t farthest) {
    int partner = -1;
    for (guint i = 0; i < lines->len; i++) {
        const struct heavy_line *other = lines->pdata[i];
        uint64_t apart = by_number ? distance(other->line, line->line) : distance(other->value, line->value);
        if (apart >= farthest || strcmp(other->function, line->function) != 0) continue;
        partner = (int)i;
        farthest = apart;
    }
    return partner;
}

const struct heavy_line *grown_line(const struct benchmark *base, const struct benchmark *head,
                                    enum gated_figure figure, uint64_t growth) {
    g_autoptr(GPtrArray) before = lines_of(base, figure), after = lines_of(head, figure);
    /* Against a base without lines, the heaviest would seem to be new. */
    if (base && base->value[figure] && !before->len) return NULL;
    uint64_t most = growth / NOTABLE_PART;
    /* A line that has about the value of an old one is taken to be that one. */
    for (guint i = 0; i < after->len;) {
        int partner = find_partner(before, after->pdata[i], false, most);
        if (partner < 0) {
            i++;
            continue;
        }
        g_ptr_array_remove_index(before, (guint)partner);
        g_ptr_array_remove_index(after, i);
    }
    const struct heavy_line *grown = NULL;
    for (guint i = 0; i < after->len; i++) {
        const struct heavy_line *line = after->pdata[i];
        int partner = find_partner(before, line, true, UINT64_MAX);
        uint64_t was = partner < 0 ? 0 : ((const struct heavy_line *)before->pdata[partner])->value;
        if (line->value <= was + most) continue;
        grown = line;
        most = line->value - was;
    }
    return grown;
}
