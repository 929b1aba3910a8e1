#include "symbolizer/unwind/shortcut_list.h"

enum { COUNTER_BITS = 12, TIMES_SEEN = 8 };

struct picked {
    struct shortcut_key root;
    uint32_t stack;
    guint first_check, check_count;
};

struct shortcut_list {
    struct {
        uint32_t stack, times;
    } counters[1 << COUNTER_BITS];
    GArray *picked, *checks;
};

struct shortcut_list *shortcut_list_new(void) {
    struct shortcut_list *list = g_new0(struct shortcut_list, 1);
    list->picked = g_array_new(FALSE, FALSE, sizeof(struct picked));
    list->checks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    return list;
}

void shortcut_list_free(struct shortcut_list *list) {
    g_array_unref(list->picked);
    g_array_unref(list->checks);
    g_free(list);
}

void shortcut_list_note(struct shortcut_list *list, struct walker *walker, uint32_t stack,
                        const struct profile_process *process, uint64_t ticks) {
    __auto_type counter = &list->counters[hash_index(stack, COUNTER_BITS)];
    if (counter->stack != stack) *counter = (__typeof__(*counter)){stack, 0};
    /* It comes again until the process sees the entry, and after the table has been emptied. */
    counter->times++;
    if (G_LIKELY(counter->times < TIMES_SEEN || counter->times & (counter->times - 1)) || !process ||
        ticks <= process->unplaced_at)
        return;
    struct picked picked = {.stack = stack, .first_check = list->checks->len};
    uint64_t pc, depth;
    if (!walker_list_checks(walker, list->checks, &pc, &depth)) {
        g_array_set_size(list->checks, picked.first_check);
        return;
    }
    picked.root = shortcut_root(process->id, process->unplaced_at, pc, depth);
    picked.check_count = list->checks->len - picked.first_check;
    g_array_append_val(list->picked, picked);
}

static void empty(struct shortcuts *table) {
    table->version |= 1;
    atomic_thread_fence(memory_order_seq_cst);
    for (size_t i = 0; i < G_N_ELEMENTS(table->index); i++)
        atomic_store_explicit(&table->index[i], 0, memory_order_relaxed);
    table->used = 1;
    table->version++;
}

void shortcuts_add(struct shortcuts *table, struct shortcut_key key, const uint64_t *checks, size_t count,
                   uint32_t stack) {
    if (count > SHORTCUT_CHECKS_MAX) return;
    if (table->used - 1 >= SHORTCUT_WORDS) empty(table);
    uint32_t node;
    while ((node = shortcut_find(table, key))) {
        size_t same = 0, listed = (uint8_t)shortcut_word(table, node + SHORTCUT_KEY_WORDS);
        while (same < MIN(listed, count) &&
               checks[same] == shortcut_word(table, node + SHORTCUT_KEY_WORDS + 1 + same))
            same++;
        /* Checks at different places would mean that the code has changed. */
        if (same == MIN(listed, count) ||
            (uint16_t)checks[same] != (uint16_t)shortcut_word(table, node + SHORTCUT_KEY_WORDS + 1 + same))
            return;
        key = shortcut_branch(node, same, shortcut_check_value(checks[same]));
        checks += same + 1;
        count -= same + 1;
    }
    size_t probe = 0, at = node = table->used;
    while (probe < SHORTCUT_PROBES_MAX && table->index[shortcut_slot(key, probe)]) probe++;
    /* The room is taken even without a slot, so that a full index leads to a new start too. */
    table->used += SHORTCUT_KEY_WORDS + 1 + count;
    if (probe == SHORTCUT_PROBES_MAX) return;
    for (size_t i = 0; i < SHORTCUT_KEY_WORDS; i++)
        atomic_store_explicit(&table->words[at++], key.words[i], memory_order_relaxed);
    atomic_store_explicit(&table->words[at++], (uint64_t)stack << 8 | count, memory_order_relaxed);
    for (size_t i = 0; i < count; i++)
        atomic_store_explicit(&table->words[at++], checks[i], memory_order_relaxed);
    table->index[shortcut_slot(key, probe)] = node;
}

void shortcut_list_publish(struct shortcut_list *list, struct shortcuts *table, uint32_t first_stack) {
    for (guint i = 0; table && i < list->picked->len; i++) {
        const struct picked *picked = &g_array_index(list->picked, struct picked, i);
        shortcuts_add(table, picked->root, (const uint64_t *)list->checks->data + picked->first_check,
                      picked->check_count, picked->stack + first_stack);
    }
    g_array_set_size(list->picked, 0);
    g_array_set_size(list->checks, 0);
}
