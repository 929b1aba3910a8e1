#include "symbolizer/analysis/waits.h"

#include "symbolizer/analysis/running_code.h"

struct wait {
    uint32_t thread, process;
    GArray *stacks;       /* the call's, and then those inside it that have shown a library each */
    GPtrArray *libraries; /* of all those */
};

struct waits {
    struct running_codes codes;
    GArray *open;
};

static void clear_wait(void *wait) {
    g_array_unref(((struct wait *)wait)->stacks);
    g_ptr_array_unref(((struct wait *)wait)->libraries);
}

struct waits *waits_new(struct code_table *code, struct stack_table *stacks) {
    struct waits waits = {.open = g_array_new(FALSE, FALSE, sizeof(struct wait))};
    running_codes_init(&waits.codes, code, stacks);
    g_array_set_clear_func(waits.open, clear_wait);
    return g_memdup2(&waits, sizeof waits);
}

void waits_free(struct waits *waits) {
    g_array_unref(waits->open);
    running_codes_deinit(&waits->codes);
    g_free(waits);
}

static void learn(struct waits *waits, struct wait *wait, uint32_t stack) {
    const GPtrArray *libraries = running_code_of(&waits->codes, stack)->libraries;
    bool is_needed = !wait->stacks->len;
    for (guint i = 0; i < libraries->len; i++)
        is_needed |= libraries_add(wait->libraries, libraries->pdata[i]);
    if (is_needed) g_array_append_val(wait->stacks, stack);
}

static struct wait *open_wait(struct waits *waits, uint32_t thread, uint32_t process) {
    struct wait wait = {thread, process, g_array_new(FALSE, FALSE, sizeof(uint32_t)), g_ptr_array_new()};
    g_array_append_val(waits->open, wait);
    return &g_array_index(waits->open, struct wait, waits->open->len - 1);
}

void waits_apply(struct waits *waits, const struct profile_thread *thread,
                 const struct decoded_event *event) {
    for (guint i = waits->open->len; i-- > 0;)
        if (g_array_index(waits->open, struct wait, i).thread == thread->index)
            g_array_remove_index_fast(waits->open, i);
    if (event->type == RECORD_WAIT_BEGUN && running_code_of(&waits->codes, event->stack)->has_script)
        learn(waits, open_wait(waits, thread->index, thread->process->index), event->stack);
}

void waits_end_process(struct waits *waits, uint32_t process) {
    for (guint i = waits->open->len; i-- > 0;)
        if (g_array_index(waits->open, struct wait, i).process == process)
            g_array_remove_index_fast(waits->open, i);
}

bool waits_are_open(const struct waits *waits) { return waits->open->len; }

uint32_t waits_find_call(struct waits *waits, const struct profile_thread *thread, uint32_t stack) {
    uint32_t call = STACK_ROOT;
    bool is_ambiguous = false;
    for (guint i = 0; i < waits->open->len; i++) {
        struct wait *wait = &g_array_index(waits->open, struct wait, i);
        if (wait->process != thread->process->index) continue;
        if (wait->thread == thread->index) {
            learn(waits, wait, stack);
            return STACK_ROOT;
        }
        const struct running_code *code = running_code_of(&waits->codes, stack);
        if (code->has_script || !libraries_overlap(wait->libraries, code->libraries)) continue;
        uint32_t own = g_array_index(wait->stacks, uint32_t, 0);
        is_ambiguous |= call && call != own;
        call = own;
    }
    return is_ambiguous ? STACK_ROOT : call;
}

void waits_checkpoint(struct waits *waits, struct checkpoint *checkpoint) {
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, waits->open->len); i < count; i++) {
        struct wait *wait =
            checkpoint->restoring ? open_wait(waits, 0, 0) : &g_array_index(waits->open, struct wait, i);
        wait->thread = checkpoint_index(checkpoint, NUMBER_OF_THREAD, wait->thread);
        wait->process = checkpoint_index(checkpoint, NUMBER_OF_PROCESS, wait->process);
        /* There is always a first. */
        for (uint32_t n = 0, more = checkpoint_count(checkpoint, wait->stacks->len - 1); n <= more; n++) {
            uint32_t stack =
                checkpoint_index(checkpoint, NUMBER_OF_STACK,
                                 checkpoint->restoring ? 0 : g_array_index(wait->stacks, uint32_t, n));
            if (checkpoint->restoring) learn(waits, wait, stack);
        }
    }
}
