#include "runner/results/gate.h"

#include <math.h>

#include "base/error.h"
#include "common/units.h"

const char *const limit_names[LIMIT_KIND_COUNT] = {"threshold", "floor", "budgets"};

int gate_figure(const char *name) {
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        if (!g_ascii_strcasecmp(name, gated_figures[figure].name) ||
            !g_ascii_strcasecmp(name, gated_figures[figure].key))
            return figure;
    return -1;
}

static bool parse_percent(const char *text, double *out) {
    char *end;
    *out = g_ascii_strtod(text, &end);
    bool has_number = end != text;
    end += strspn(end, " ");
    end += *end == '%';
    return has_number && !end[strspn(end, " \r\n")] && isfinite(*out) && *out >= 0;
}

static bool parse_limit(enum limit_kind kind, int figure, const char *text, double *out, GError **error) {
    /* YAML writes large numbers with underscores, and word processors put a no-break space before a unit. */
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "_", "", 0);
    g_string_replace(plain, "\u00a0", " ", 0);
    g_string_replace(plain, "\u202f", " ", 0);
    if (kind == LIMIT_THRESHOLD)
        return parse_percent(plain->str, out) ||
               fail(error, "\"%s\" is not a percentage such as 5 or 2.5%%", text);
    guint64 number;
    if (figure == FIGURE_ALLOCATIONS
            ? !g_ascii_string_to_unsigned(g_strstrip(plain->str), 10, 0, INT64_MAX, &number, NULL)
            : !parse_size(plain->str, &number))
        return fail(error, "\"%s\" is not %s", text,
                    figure == FIGURE_ALLOCATIONS ? "a whole number" : "a size such as 64k or 1.5 MB");
    *out = (double)number;
    return true;
}

bool gate_set(struct gate *gate, enum limit_kind kind, int figure, const char *text, GError **error) {
    double value = 0;
    if (!parse_limit(kind, figure, text, &value, error)) return false;
    for (int each = 0; each < FIGURE_COUNT; each++) {
        bool is_implied =
            kind == LIMIT_THRESHOLD ||
            (kind == LIMIT_FLOOR ? metric_is_bytes(gated_figures[each].metric) : each == FIGURE_PEAK);
        /* It has far more noise than the others, so their limits do not suit it. */
        if (figure < 0 ? each != FIGURE_RESIDENT && is_implied : each == figure)
            gate->limits[kind][each] = (struct limit){true, value};
    }
    return true;
}

void gate_inherit(struct gate *gate, const struct gate *fallback) {
    for (int kind = 0; kind < LIMIT_KIND_COUNT; kind++)
        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            if (!gate->limits[kind][figure].is_set)
                gate->limits[kind][figure] = fallback->limits[kind][figure];
}

struct gate gate_defaults(void) {
    struct gate gate = {0};
    gate_set(&gate, LIMIT_THRESHOLD, -1, "5%", NULL);
    gate_set(&gate, LIMIT_THRESHOLD, FIGURE_RESIDENT, "10%", NULL);
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        gate_set(&gate, LIMIT_FLOOR, figure, gated_figures[figure].floor, NULL);
    return gate;
}
