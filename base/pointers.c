#include "base/pointers.h"

struct run {
    uint64_t start, end;
    uint32_t first_group;
};

void pointers_init(struct pointers *pointers) {
    *pointers = (struct pointers){
        g_array_new(FALSE, FALSE, sizeof(struct run)), g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        g_array_new(FALSE, FALSE, sizeof(uint32_t)), g_array_new(FALSE, FALSE, sizeof(uint64_t))};
}

void pointers_deinit(struct pointers *pointers) {
    g_array_unref(pointers->runs);
    g_array_unref(pointers->masks);
    g_array_unref(pointers->counts);
    g_array_unref(pointers->values);
}

void pointers_add(struct pointers *pointers, uint64_t address, uint64_t mask, const uint64_t *values) {
    GArray *runs = pointers->runs;
    if (!runs->len || g_array_index(runs, struct run, runs->len - 1).end != address) {
        if (!mask) return;
        g_array_append_vals(runs, &(struct run){address, address, pointers->masks->len}, 1);
    }
    g_array_index(runs, struct run, runs->len - 1).end += POINTER_GROUP_BYTES;
    g_array_append_val(pointers->masks, mask);
    g_array_append_val(pointers->counts, pointers->values->len);
    g_array_append_vals(pointers->values, values, (guint)__builtin_popcountll(mask));
}

uint64_t pointers_bytes(const struct pointers *pointers) {
    return pointers->values->len * sizeof(uint64_t) +
           pointers->masks->len * (sizeof(uint64_t) + sizeof(uint32_t));
}

/* The index of the last element that is not above `key`, or else 0. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAST_UP_TO(array, type, member, key)                                \
    ({                                                                      \
        const type *all = (const type *)(array)->data;                      \
        size_t found = 0;                                                   \
        for (size_t count = (array)->len; count > 1; count -= count / 2)    \
            if (all[found + count / 2] member <= (key)) found += count / 2; \
        found;                                                              \
    })
// NOLINTEND(bugprone-macro-parentheses)

uint32_t pointers_below(const struct pointers *pointers, uint64_t address) {
    if (!pointers->runs->len) return 0;
    const struct run *run =
        &g_array_index(pointers->runs, struct run, LAST_UP_TO(pointers->runs, struct run, .start, address));
    uint64_t offset = CLAMP(address, run->start, run->end) - run->start;
    uint64_t word = (offset + sizeof(uint64_t) - 1) / sizeof(uint64_t), group = run->first_group + word / 64;
    if (group == pointers->masks->len) return pointers->values->len;
    uint64_t lower = g_array_index(pointers->masks, uint64_t, group) & ((UINT64_C(1) << word % 64) - 1);
    return g_array_index(pointers->counts, uint32_t, group) + (uint32_t)__builtin_popcountll(lower);
}

uint64_t pointers_address(const struct pointers *pointers, uint32_t index) {
    size_t group = LAST_UP_TO(pointers->counts, uint32_t, , index);
    const struct run *run = &g_array_index(pointers->runs, struct run,
                                           LAST_UP_TO(pointers->runs, struct run, .first_group, group));
    uint64_t mask = g_array_index(pointers->masks, uint64_t, group);
    for (uint32_t skipped = g_array_index(pointers->counts, uint32_t, group); skipped < index; skipped++)
        mask &= mask - 1;
    return run->start + (group - run->first_group) * POINTER_GROUP_BYTES +
           (uint64_t)__builtin_ctzll(mask) * sizeof(uint64_t);
}

uint64_t pointers_word(const struct pointers *pointers, uint64_t address) {
    uint32_t index = pointers_below(pointers, address);
    return address % sizeof(uint64_t) == 0 && pointers_below(pointers, address + 1) > index
               ? pointers_value(pointers, index)
               : 0;
}
