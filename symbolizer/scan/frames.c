#include "symbolizer/scan/frames.h"

#include "symbolizer/symbols/native.h"
#include "symbolizer/unwind/arch/frames.h"

struct walk {
    struct reach *reach;
    const struct captured_thread *thread;
    struct registers registers;
    uint64_t done, top; /* the stack's words from `done` up are still to be taken */
    GArray *words;      /* that wait for a frame with a name */
};

static uint64_t word_at(const struct walk *walk, uint64_t address) {
    return pointers_word(&walk->reach->capture->pointers, address);
}

static bool is_saved_at(const struct unwind_rule *rule, uint64_t cfa, uint64_t address) {
    for (int slot = REGISTER_FP; rule && slot < REGISTER_SAVED_COUNT; slot++)
        if (rule->saved[slot] && cfa + (uint64_t)rule->saved[slot] == address) return true;
    return false;
}

/* What a frame has saved of the registers is its callers'. `rule` may be NULL. */
static void gather_up_to(struct walk *walk, uint64_t end, const struct unwind_rule *rule) {
    const struct pointers *pointers = &walk->reach->capture->pointers;
    for (uint32_t at = pointers_below(pointers, walk->done), last = pointers_below(pointers, end); at < last;
         at++)
        if (!rule || !is_saved_at(rule, end, pointers_address(pointers, at)))
            g_array_append_vals(walk->words, &(uint64_t){pointers_value(pointers, at)}, 1);
    walk->done = end;
}

/* A register belongs to the innermost frame that has saved its caller's. */
static bool step(struct walk *walk, const struct location *location, bool is_innermost) {
    uint64_t *slot = walk->registers.slot;
    struct unwind_rule rule = location->rule;
    if (!location->module)
        rule = (struct unwind_rule){.kind = RULE_OFFSETS,
                                    .cfa_base = REGISTER_FP,
                                    .cfa_offset = FRAME_RECORD_BYTES,
                                    .return_offset = FRAME_RETURN_ADDRESS - FRAME_RECORD_BYTES,
                                    .saved = {[REGISTER_FP] = FRAME_SAVED_FP - FRAME_RECORD_BYTES}};
    bool is_leaf = rule.kind == RULE_LEAF && is_innermost;
    uint64_t cfa = slot[rule.cfa_base] + (uint64_t)rule.cfa_offset;
    if ((rule.kind != RULE_OFFSETS && !is_leaf) || cfa < slot[REGISTER_SP] + !is_leaf || cfa > walk->top)
        return false;
    gather_up_to(walk, cfa, &rule);
    for (int i = REGISTER_FP; i < REGISTER_SAVED_COUNT; i++) {
        if (!rule.saved[i]) continue;
        g_array_append_val(walk->words, slot[i]);
        slot[i] = word_at(walk, cfa + (uint64_t)rule.saved[i]);
    }
    slot[REGISTER_SP] = cfa;
    slot[REGISTER_PC] =
        is_leaf ? walk->thread->link_register : word_at(walk, cfa + (uint64_t)rule.return_offset);
    return true;
}

static char *label_of(const struct walk *walk, const struct location *location) {
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(struct native_frame));
    if (location) native_frames_at(location->module, location->address, names);
    if (!names->len) return g_strdup_printf("[the stack of thread %s]", walk->thread->name);
    g_autofree char *name = native_name_shorten(g_array_index(names, struct native_frame, 0).name);
    return g_strdup_printf("frame of %s (thread %s)", name, walk->thread->name);
}

/* Without a location, they are only the thread's. */
static void give_words(struct walk *walk, const struct location *location) {
    g_autofree char *label = NULL;
    for (guint i = 0; i < walk->words->len; i++) {
        const struct span *block = reach_new_block(walk->reach, g_array_index(walk->words, uint64_t, i));
        if (block && !label) label = label_of(walk, location);
        if (block) reach_take(walk->reach, block, reach_root(walk->reach, label));
    }
    g_array_set_size(walk->words, 0);
}

void frames_add_roots(struct reach *reach, struct code_table *code, const struct profile_process *process,
                      const struct captured_thread *thread, uint64_t top) {
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct walk walk = {
        reach, thread, thread->registers, thread->registers.slot[REGISTER_SP] - thread->red_zone, top, words};
    g_array_append_vals(words, thread->other_words, THREAD_WORDS_MAX);
    bool is_in_exit = thread->tid == reach->capture->desk.exiting_tid;
    /* Where most saved registers have no slot, those frames hold what their callers had in them. */
    bool knows_registers = code_table_machine(code)->number[REGISTER_FP + 1] != NO_REGISTER;
    for (uint32_t depth = 0; depth < STACK_DEPTH_MAX; depth++) {
        const struct location *location =
            code_table_find(code, process, walk.registers.slot[REGISTER_PC] - (depth > 0),
                            reach->capture->stopped, &(uint64_t){0}, &(uint64_t){0});
        bool is_system = location->is_memtrack || (location->path && is_system_file(location->path));
        bool is_root = location->method == STEP_AT_ROOT;
        if (is_in_exit && (is_root || (!is_system && knows_registers))) g_array_set_size(words, 0);
        is_in_exit &= is_system;
        if (is_root || !step(&walk, location, !depth)) break;
        if (!is_system) give_words(&walk, location->module ? location : NULL);
    }
    g_array_append_vals(words, walk.registers.slot, REGISTER_PC);
    gather_up_to(&walk, top, NULL);
    give_words(&walk, NULL);
}
