#include "runner/compare/grown_line.h"

#include "common/text.h"

enum { NOTABLE_PART = 4 };

/* In a call path, a native function has no file. */
static bool is_in(const struct heavy_line *line, const char *function) {
    const char *rest = text_after(line->function, function);
    return rest && (!*rest || text_after(rest, " ("));
}

static GPtrArray *lines_of(const struct benchmark *benchmark, enum gated_figure figure,
                           const char *function) {
    GPtrArray *lines = g_ptr_array_new();
    for (guint i = 0; benchmark && i < benchmark->lines->len; i++) {
        struct heavy_line *line = &g_array_index(benchmark->lines, struct heavy_line, i);
        if (line->figure == figure && (!function || is_in(line, function))) g_ptr_array_add(lines, line);
    }
    return lines;
}

static uint64_t distance(uint64_t a, uint64_t b) { return a > b ? a - b : b - a; }

/* How far a line may be from another, and still be the same one. */
struct reach {
    uint64_t lines, value;
};

/* The index of the line within reach that is nearest in value, or with `by_number` in number; or -1. */
static int find_partner(const GPtrArray *lines, const struct heavy_line *line, struct reach reach,
                        bool by_number) {
    int partner = -1;
    for (guint i = 0; i < lines->len; i++) {
        const struct heavy_line *other = lines->pdata[i];
        struct reach apart = {distance(other->line, line->line), distance(other->value, line->value)};
        if (apart.lines > reach.lines || apart.value > reach.value ||
            strcmp(other->function, line->function) != 0)
            continue;
        partner = (int)i;
        if (by_number)
            reach.lines = apart.lines;
        else
            reach.value = apart.value;
    }
    return partner;
}

static void drop_partners(GPtrArray *before, GPtrArray *after, struct reach reach) {
    for (guint i = 0; i < after->len;) {
        int partner = find_partner(before, after->pdata[i], reach, false);
        if (partner < 0) {
            i++;
            continue;
        }
        g_ptr_array_remove_index(before, (guint)partner);
        g_ptr_array_remove_index(after, i);
    }
}

struct grown_line grown_line(const struct benchmark *base, const struct benchmark *head,
                             enum gated_figure figure, const char *function, uint64_t growth) {
    struct grown_line grown = {NULL, growth / NOTABLE_PART};
    /* Against a base without lines, the heaviest would seem to be new. */
    g_autoptr(GPtrArray) any_before = lines_of(base, figure, NULL);
    if (base && base->value[figure] && !any_before->len && !head->is_same_run_as_base) return grown;
    g_autoptr(GPtrArray) before = lines_of(base, figure, function), after = lines_of(head, figure, function);
    uint64_t moved = head->is_same_run_as_base ? 0 : UINT64_MAX;
    /* A line that has about the value of an old one is taken to be that one, first where it has stayed. */
    drop_partners(before, after, (struct reach){0, grown.change});
    drop_partners(before, after, (struct reach){moved, grown.change});
    for (guint i = 0; i < after->len; i++) {
        const struct heavy_line *line = after->pdata[i];
        int partner = find_partner(before, line, (struct reach){moved, UINT64_MAX}, true);
        uint64_t was = partner < 0 ? 0 : ((const struct heavy_line *)before->pdata[partner])->value;
        if (line->value > was + grown.change) grown = (struct grown_line){line, line->value - was};
    }
    return grown;
}
