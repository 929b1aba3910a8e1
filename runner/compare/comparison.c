#include "runner/compare/comparison.h"

#include <math.h>

#include "base/error.h"
#include "base/order.h"

const char *verdict_name(enum verdict verdict) {
    static const char *const names[] = {"unchanged",   "improved",  "new",   "missing",
                                        "over budget", "regressed", "failed"};
    return names[verdict];
}

static struct metric_change judge(const struct pair *pair, enum gated_figure figure) {
    struct metric_change change = {.verdict = pair->base ? VERDICT_UNCHANGED : VERDICT_NEW};
    double base = pair->base ? (double)pair->base->value[figure] : 0,
           growth = (double)pair->head->value[figure] - base;
    change.is_left_out =
        pair->base && (pair->base->lacks[figure] || pair->head->lacks[figure] ||
                       g_strcmp0(pair->base->methods[figure], pair->head->methods[figure]) != 0);
    if (change.is_left_out) growth = 0;
    change.percent = growth ? (base ? growth * 100 / base : INFINITY) : 0;
    if (pair->base && (figure != FIGURE_RESIDENT || pair->gates_resident) &&
        fabs(change.percent) > pair->gate.limits[LIMIT_THRESHOLD][figure].value &&
        fabs(growth) > pair->gate.limits[LIMIT_FLOOR][figure].value)
        change.verdict = growth > 0 ? VERDICT_REGRESSED : VERDICT_IMPROVED;
    if (benchmark_is_over_budget(pair->head, figure))
        change.verdict = MAX(change.verdict, VERDICT_OVER_BUDGET);
    if (change.verdict < VERDICT_OVER_BUDGET) return change;
    const struct benchmark *base_measured = change.is_left_out ? NULL : pair->base;
    growth_find(base_measured, pair->head, figure, &change.functions, &change.paths);
    change.cause = growth_cause(change.functions);
    if (change.cause)
        change.grown = grown_line(base_measured, pair->head, figure, change.cause->function,
                                  (uint64_t)change.cause->change);
    change.line_is_in_cause = change.grown.line;
    if (!change.grown.line)
        change.grown = change.verdict == VERDICT_REGRESSED
                           ? grown_line(pair->base, pair->head, figure, NULL, (uint64_t)growth)
                           : grown_line(NULL, pair->head, figure, NULL, pair->head->value[figure]);
    return change;
}

static char *only_in(const GPtrArray *these, const GPtrArray *others) {
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < these->len; i++)
        if (!g_ptr_array_find_with_equal_func((GPtrArray *)others, these->pdata[i], g_str_equal, NULL))
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", (char *)these->pdata[i]);
    return g_string_free(list, FALSE);
}

static void check_conditions(struct comparison *comparison, const struct benchmark *base,
                             const struct benchmark *head) {
    g_autofree char *before = only_in(base->conditions, head->conditions),
                    *now = only_in(head->conditions, base->conditions);
    if (*before || *now)
        warn(comparison->warnings,
             "The runs' settings differ, so their figures may not compare. Only the base has: %s. Only the "
             "head has: %s.",
             *before ? before : "nothing", *now ? now : "nothing");
}

static void say_what_is_left_out(struct comparison *comparison, const struct pair *pair,
                                 enum gated_figure figure) {
    const struct benchmark *base = pair->base, *head = pair->head;
    const char *name = gated_figures[figure].name;
    if (head->lacks[figure] && head->gate.limits[LIMIT_BUDGET][figure].is_set)
        warn(comparison->warnings, "%s has a budget for `%s`, which was not measured.", pair->name, name);
    if (figure == FIGURE_RESIDENT && !pair->gates_resident) return;
    if (!pair->metrics[figure].is_left_out || (base->lacks[figure] && head->lacks[figure])) return;
    if (base->lacks[figure] || head->lacks[figure])
        warn(comparison->warnings, "`%s` is not compared where only the %s measured it.", name,
             base->lacks[figure] ? "head" : "base");
    else
        warn(comparison->warnings,
             "`%s` is not compared where it was measured in different ways. The base: %s. The head: %s.",
             name, base->methods[figure] ? base->methods[figure] : "not stated",
             head->methods[figure] ? head->methods[figure] : "not stated");
}

static struct pair make_pair(struct comparison *comparison, const struct benchmark *base,
                             const struct benchmark *head, const struct gate *overrides) {
    if (base && base->error) {
        warn(comparison->warnings, "%s failed in the base, so it counts as new: %s", base->name, base->error);
        base = NULL;
    }
    struct pair pair = {.name = head->name,
                        .base = base,
                        .head = head,
                        .gate = *overrides,
                        .verdict = head->error ? VERDICT_FAILED : VERDICT_UNCHANGED,
                        .error = head->error};
    if (head->error) return pair;
    struct gate defaults = gate_defaults();
    gate_inherit(&pair.gate, &head->gate);
    bool hides_blocks = head->hides_blocks || (base && base->hides_blocks);
    pair.gates_resident = hides_blocks || pair.gate.limits[LIMIT_THRESHOLD][FIGURE_RESIDENT].is_set ||
                          pair.gate.limits[LIMIT_FLOOR][FIGURE_RESIDENT].is_set;
    gate_inherit(&pair.gate, &defaults);
    if (hides_blocks)
        warn(comparison->warnings,
             "Much of the memory of %s is not seen as blocks, so its `resident` is gated too.", pair.name);
    if (base) check_conditions(comparison, base, head);
    if (head->has_random_addresses || (base && base->has_random_addresses))
        warn(comparison->warnings,
             "Address randomisation was on, because the personality call was refused. Figures "
             "that depend on addresses can vary more.");
    for (guint i = 0; i < head->warnings->len; i++)
        warn(comparison->warnings, "%s", (char *)head->warnings->pdata[i]);
    for (guint i = 0; base && i < base->warnings->len; i++)
        if (!g_ptr_array_find_with_equal_func(head->warnings, base->warnings->pdata[i], g_str_equal, NULL))
            warn(comparison->warnings, "In the base only: %s", (char *)base->warnings->pdata[i]);
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        pair.metrics[figure] = judge(&pair, figure);
        say_what_is_left_out(comparison, &pair, figure);
        pair.verdict = MAX(pair.verdict, pair.metrics[figure].verdict);
    }
    if (base && pair.verdict == VERDICT_IMPROVED && head->warnings->len > base->warnings->len) {
        pair.verdict = VERDICT_FAILED;
        pair.error =
            "its figures fell, but the head's recording could see less than the base's, as the warnings say";
    }
    return pair;
}

static double worst_percent(const struct pair *pair) {
    double worst = 0;
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        if (pair->metrics[figure].verdict == VERDICT_REGRESSED)
            worst = MAX(worst, pair->metrics[figure].percent);
    return worst;
}

static int by_importance(const void *left, const void *right) {
    const struct pair *a = left, *b = right;
    if (a->verdict != b->verdict) return (int)b->verdict - (int)a->verdict;
    return ORDER(worst_percent(b), worst_percent(a));
}

void comparison_init(struct comparison *comparison, const GPtrArray *base, const GPtrArray *head,
                     const struct gate *overrides) {
    *comparison = (struct comparison){
        g_array_new(FALSE, FALSE, sizeof(struct pair)), g_ptr_array_new_with_free_func(g_free), {0}};
    for (guint i = 0; i < head->len; i++) {
        const struct benchmark *benchmark = head->pdata[i];
        struct pair pair = make_pair(comparison, results_find(base, benchmark->name), benchmark, overrides);
        g_array_append_val(comparison->pairs, pair);
    }
    for (guint i = 0; i < base->len; i++) {
        const struct benchmark *benchmark = base->pdata[i];
        struct pair pair = {
            .name = benchmark->name, .base = benchmark->error ? NULL : benchmark, .verdict = VERDICT_MISSING};
        if (!results_find(head, benchmark->name)) g_array_append_val(comparison->pairs, pair);
    }
    g_array_sort(comparison->pairs, by_importance);
    for (guint i = 0; i < comparison->pairs->len; i++)
        comparison->counts[g_array_index(comparison->pairs, struct pair, i).verdict]++;
    unsigned unpaired = comparison->counts[VERDICT_NEW] + comparison->counts[VERDICT_MISSING];
    if (unpaired == comparison->pairs->len)
        warn(comparison->warnings, "No benchmark has figures on both sides, so nothing was compared.");
}

void comparison_deinit(struct comparison *comparison) {
    for (guint i = 0; i < comparison->pairs->len; i++) {
        for (int figure = 0; figure < FIGURE_COUNT; figure++) {
            struct metric_change *change = &g_array_index(comparison->pairs, struct pair, i).metrics[figure];
            g_clear_pointer(&change->functions, g_array_unref);
            g_clear_pointer(&change->paths, g_array_unref);
        }
    }
    g_array_unref(comparison->pairs);
    g_ptr_array_unref(comparison->warnings);
}

int comparison_status(const struct comparison *comparison) {
    if (comparison->counts[VERDICT_FAILED]) return EXIT_ERROR;
    return comparison->counts[VERDICT_REGRESSED] || comparison->counts[VERDICT_OVER_BUDGET];
}
