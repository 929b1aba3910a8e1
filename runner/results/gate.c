#include "runner/results/gate.h"

#include <math.h>

#include "base/error.h"
#include "common/units.h"

const char *const limit_names[LIMIT_KIND_COUNT] = {"threshold", "floor", "budgets"};
const char *const metric_keys[GATED_METRICS] = {"peak_bytes", "leaked_bytes", "allocated_bytes",
                                                "allocations"};

int gate_metric(const char *name) {
    for (int metric = 0; metric < GATED_METRICS; metric++)
        if (!g_ascii_strcasecmp(name, metric_name(metric)) || !g_ascii_strcasecmp(name, metric_keys[metric]))
            return metric;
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

static bool parse_limit(enum limit_kind kind, int metric, const char *text, double *out, GError **error) {
    /* YAML writes large numbers with underscores, and word processors put a no-break space before a unit. */
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "_", "", 0);
    g_string_replace(plain, "\u00a0", " ", 0);
    g_string_replace(plain, "\u202f", " ", 0);
    if (kind == LIMIT_THRESHOLD)
        return parse_percent(plain->str, out) ||
               fail(error, "\"%s\" is not a percentage such as 5 or 2.5%%", text);
    guint64 number;
    if (metric == METRIC_ALLOCATIONS
            ? !g_ascii_string_to_unsigned(g_strstrip(plain->str), 10, 0, INT64_MAX, &number, NULL)
            : !parse_size(plain->str, &number))
        return fail(error, "\"%s\" is not %s", text,
                    metric == METRIC_ALLOCATIONS ? "a whole number" : "a size such as 64k or 1.5 MB");
    *out = (double)number;
    return true;
}

bool gate_set(struct gate *gate, enum limit_kind kind, int metric, const char *text, GError **error) {
    double value = 0;
    if (!parse_limit(kind, metric, text, &value, error)) return false;
    static const int implied[] = {[LIMIT_THRESHOLD] = GATED_METRICS,
                                  [LIMIT_FLOOR] = METRIC_ALLOCATIONS,
                                  [LIMIT_BUDGET] = METRIC_PEAK + 1};
    for (int each = MAX(metric, 0); each < (metric < 0 ? implied[kind] : metric + 1); each++)
        gate->limits[kind][each] = (struct limit){true, value};
    return true;
}

void gate_inherit(struct gate *gate, const struct gate *fallback) {
    for (int kind = 0; kind < LIMIT_KIND_COUNT; kind++)
        for (int metric = 0; metric < GATED_METRICS; metric++)
            if (!gate->limits[kind][metric].is_set)
                gate->limits[kind][metric] = fallback->limits[kind][metric];
}

struct gate gate_defaults(void) {
    struct gate gate = {0};
    gate_set(&gate, LIMIT_THRESHOLD, -1, "5%", NULL);
    gate_set(&gate, LIMIT_FLOOR, -1, "64 KiB", NULL);
    gate_set(&gate, LIMIT_FLOOR, METRIC_ALLOCATIONS, "100", NULL);
    return gate;
}
