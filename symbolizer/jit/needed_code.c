#include "symbolizer/jit/needed_code.h"

#include <glib.h>

#include "base/order.h"

enum { STEPS = 256 };

struct needed_code {
    uint64_t from, step_ns;
    GTree *steps; /* by address: a bit for each step */
};

static int by_address(const void *left, const void *right, void *unused G_GNUC_UNUSED) {
    return ORDER((uintptr_t)left, (uintptr_t)right);
}

struct needed_code *needed_code_new(uint64_t from, uint64_t to) {
    struct needed_code needed = {from, (MAX(to, from) - from) / STEPS + 1,
                                 g_tree_new_full(by_address, NULL, NULL, g_free)};
    return g_memdup2(&needed, sizeof needed);
}

void needed_code_free(struct needed_code *needed) {
    if (needed) g_tree_unref(needed->steps);
    g_free(needed);
}

uint8_t needed_code_step(const struct needed_code *needed, uint64_t time) {
    return (uint8_t)MIN((MAX(time, needed->from) - needed->from) / needed->step_ns, STEPS - 1);
}

void needed_code_add(struct needed_code *needed, uint64_t address, uint64_t time) {
    uint8_t *steps = g_tree_lookup(needed->steps, (void *)address), step = needed_code_step(needed, time);
    if (!steps) g_tree_insert(needed->steps, (void *)address, steps = g_malloc0(STEPS / 8));
    steps[step / 8] |= 1 << step % 8;
}

bool needed_code_overlaps(const struct needed_code *needed, uint64_t start, uint64_t size, uint64_t from,
                          uint64_t until) {
    for (GTreeNode *node = g_tree_lower_bound(needed->steps, (void *)start);
         node && (uint64_t)g_tree_node_key(node) - start < size; node = g_tree_node_next(node)) {
        const uint8_t *steps = g_tree_node_value(node);
        for (int step = needed_code_step(needed, from), last = needed_code_step(needed, until); step <= last;
             step++)
            if (steps[step / 8] >> step % 8 & 1) return true;
    }
    return false;
}
