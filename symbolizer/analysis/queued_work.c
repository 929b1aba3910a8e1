#include "symbolizer/analysis/queued_work.h"

#include "base/wide_keys.h"
#include "common/events.h"
#include "symbolizer/analysis/waits.h"
#include "symbolizer/runtimes/runtimes.h"

/* An origin is the MARKER_WORK node below the stack that queued some work. STACK_ROOT is none. */
struct queued_work {
    struct code_table *code;
    struct stack_table *stacks;
    struct replay_listener next;
    GPtrArray *by_process; /* NULL, or a table from the number of some work to its origin */
    GArray *by_thread;     /* the origin of what it works on */
    GHashTable *origins;   /* a cache, by the stack that queues */
    GHashTable *joined;    /* a cache: origin << 32 | stack, to the two as one stack */
    struct waits *waits;
};

static void free_table(void *table) {
    if (table) g_hash_table_unref(table);
}

struct queued_work *queued_work_new(struct code_table *code, struct stack_table *stacks,
                                    struct replay_listener next) {
    struct queued_work *work = g_new(struct queued_work, 1);
    *work = (struct queued_work){.code = code,
                                 .stacks = stacks,
                                 .next = next,
                                 .by_process = g_ptr_array_new_with_free_func(free_table),
                                 .by_thread = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
                                 .origins = wide_key_table_new(),
                                 .joined = wide_key_table_new(),
                                 .waits = waits_new(code, stacks)};
    return work;
}

void queued_work_free(struct queued_work *work) {
    g_ptr_array_unref(work->by_process);
    g_array_unref(work->by_thread);
    g_hash_table_unref(work->origins);
    g_hash_table_unref(work->joined);
    waits_free(work->waits);
    g_free(work);
}

static GHashTable *table_of(struct queued_work *work, uint32_t process) {
    if (process >= work->by_process->len) g_ptr_array_set_size(work->by_process, (int)process + 1);
    if (!work->by_process->pdata[process]) work->by_process->pdata[process] = wide_key_table_new();
    return work->by_process->pdata[process];
}

static uint32_t *origin_of_thread(struct queued_work *work, uint32_t thread) {
    if (thread >= work->by_thread->len) g_array_set_size(work->by_thread, thread + 1);
    return &g_array_index(work->by_thread, uint32_t, thread);
}

static uint32_t look_up(GHashTable *table, uint64_t key) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, (void *)key));
}

static void store(GHashTable *table, uint64_t key, uint32_t stack) {
    g_hash_table_insert(table, (void *)key, GUINT_TO_POINTER(stack));
}

static bool has_programs_script(struct queued_work *work, uint32_t stack) {
    while (stack) {
        struct stack_node node = stack_table_node(work->stacks, stack);
        const struct jit_symbol *symbol =
            node.location < MARKER_FIRST ? code_table_look_up(work->code, node.location)->symbol : NULL;
        if (symbol && runtimes_is_programs_script(symbol)) return true;
        stack = node.parent;
    }
    return false;
}

static uint32_t origin_of_stack(struct queued_work *work, uint32_t stack) {
    if (!g_hash_table_contains(work->origins, GUINT_TO_POINTER(stack)))
        store(work->origins, stack,
              has_programs_script(work, stack)
                  ? stack_table_add(work->stacks, (struct stack_node){stack, MARKER_WORK, 0})
                  : STACK_ROOT);
    return look_up(work->origins, stack);
}

static uint32_t join(struct queued_work *work, uint32_t origin, uint32_t stack) {
    uint64_t key = (uint64_t)origin << 32 | stack;
    uint32_t joined = look_up(work->joined, key);
    if (joined) return joined;
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(struct stack_node));
    while (stack) {
        struct stack_node node = stack_table_node(work->stacks, stack);
        g_array_append_val(nodes, node);
        stack = node.parent;
    }
    joined = origin;
    for (guint i = nodes->len; i-- > 0;) {
        struct stack_node node = g_array_index(nodes, struct stack_node, i);
        node.parent = joined;
        joined = stack_table_add(work->stacks, node);
    }
    store(work->joined, key, joined);
    return joined;
}

static bool is_about_work(const struct decoded_event *event) {
    return event->type >= RECORD_WORK_QUEUED && event->type <= RECORD_WAIT_ENDED;
}

static void apply(struct queued_work *work, const struct profile_thread *thread,
                  const struct decoded_event *event) {
    if (event->type >= RECORD_WAIT_BEGUN) {
        waits_apply(work->waits, thread, event);
        return work->next.events(work->next.context, thread, event, 1);
    }
    GHashTable *table = table_of(work, thread->process->index);
    if (event->type == RECORD_WORK_TAKEN) {
        *origin_of_thread(work, thread->index) = event->address ? look_up(table, event->address) : STACK_ROOT;
        return;
    }
    uint32_t origin = origin_of_stack(work, event->stack);
    if (origin)
        store(table, event->address, origin);
    else if (event->use != WORK_CONTINUED)
        g_hash_table_remove(table, (void *)event->address);
}

static uint32_t origin_by_wait(struct queued_work *work, const struct profile_thread *thread,
                               uint32_t stack) {
    uint32_t call = waits_find_call(work->waits, thread, stack);
    return call ? stack_table_add(work->stacks, (struct stack_node){call, MARKER_WORK, WORK_IS_AWAITED})
                : STACK_ROOT;
}

static void pass_on(struct queued_work *work, const struct profile_thread *thread,
                    const struct decoded_event *events, size_t count) {
    uint32_t queued_by = *origin_of_thread(work, thread->index);
    size_t passed = 0;
    for (size_t i = 0; (queued_by || waits_are_open(work->waits)) && i < count; i++) {
        struct decoded_event event = events[i];
        uint32_t origin = !event.stack ? STACK_ROOT
                          : queued_by  ? queued_by
                                       : origin_by_wait(work, thread, event.stack);
        if (!origin) continue;
        if (passed < i) work->next.events(work->next.context, thread, events + passed, i - passed);
        passed = i + 1;
        event.stack = join(work, origin, event.stack);
        work->next.events(work->next.context, thread, &event, 1);
    }
    if (passed < count) work->next.events(work->next.context, thread, events + passed, count - passed);
}

static void on_events(void *context, const struct profile_thread *thread, const struct decoded_event *events,
                      size_t count) {
    for (size_t first = 0, end; first < count; first = end + 1) {
        for (end = first; end < count && !is_about_work(&events[end]);) end++;
        if (end > first) pass_on(context, thread, events + first, end - first);
        if (end < count) apply(context, thread, &events[end]);
    }
}

static void on_fork(void *context, const struct profile_process *child) {
    const struct queued_work *work = context;
    work->next.forked(work->next.context, child);
}

static void on_end(void *context, const struct profile_process *process) {
    struct queued_work *work = context;
    if (process->index < work->by_process->len)
        g_clear_pointer(&work->by_process->pdata[process->index], free_table);
    waits_end_process(work->waits, process->index);
    work->next.ended(work->next.context, process);
}

struct replay_listener queued_work_listener(struct queued_work *work) {
    return (struct replay_listener){on_events, on_fork, on_end, work, work->next.progress};
}

static void checkpoint_table(GHashTable *table, struct checkpoint *checkpoint) {
    guint size;
    g_autofree void **numbers = g_hash_table_get_keys_as_array(table, &size);
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, size); i < count; i++) {
        uint64_t number = checkpoint_number(checkpoint, i < size ? (uint64_t)numbers[i] : 0);
        store(table, number, checkpoint_index(checkpoint, NUMBER_OF_STACK, look_up(table, number)));
    }
}

void queued_work_checkpoint(struct queued_work *work, struct checkpoint *checkpoint) {
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, work->by_process->len); i < count; i++)
        checkpoint_table(table_of(work, checkpoint_index(checkpoint, NUMBER_OF_PROCESS, i)), checkpoint);
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, work->by_thread->len); i < count; i++) {
        uint32_t *origin = origin_of_thread(work, checkpoint_index(checkpoint, NUMBER_OF_THREAD, i));
        *origin = checkpoint_index(checkpoint, NUMBER_OF_STACK, *origin);
    }
    waits_checkpoint(work->waits, checkpoint);
}
