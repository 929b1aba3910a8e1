#include "symbolizer/analysis/waits.h"

#include "symbolizer/runtimes/classify.h"

/* What a stack runs, inside its innermost script frame if it has one. */
struct running_code {
    bool has_script;
    GPtrArray *libraries; /* interned strings; the runtimes' own are left out */
};

struct wait {
    uint32_t thread, process;
    GArray *stacks;       /* the call's, and then those inside it that have shown a library each */
    GPtrArray *libraries; /* of all those */
};

struct waits {
    struct code_table *code;
    struct stack_table *stacks;
    GArray *open;
    GHashTable *by_stack; /* a cache of `struct running_code` */
};

static void clear_wait(void *wait) {
    g_array_unref(((struct wait *)wait)->stacks);
    g_ptr_array_unref(((struct wait *)wait)->libraries);
}

static void free_running_code(void *code) {
    g_ptr_array_unref(((struct running_code *)code)->libraries);
    g_free(code);
}

struct waits *waits_new(struct code_table *code, struct stack_table *stacks) {
    struct waits waits = {code, stacks, g_array_new(FALSE, FALSE, sizeof(struct wait)),
                          g_hash_table_new_full(NULL, NULL, NULL, free_running_code)};
    g_array_set_clear_func(waits.open, clear_wait);
    return g_memdup2(&waits, sizeof waits);
}

void waits_free(struct waits *waits) {
    g_array_unref(waits->open);
    g_hash_table_unref(waits->by_stack);
    g_free(waits);
}

/* A wheel keeps its libraries in `name/` and `name.libs/`. */
static const char *library_of(const char *path) {
    const char *in_package = path_in_package(path);
    g_autofree char *package = in_package ? g_strndup(in_package, strcspn(in_package, "./")) : NULL;
    return g_intern_string(package ? package : path);
}

static bool add_new(GPtrArray *libraries, const char *library) {
    bool is_new = !g_ptr_array_find(libraries, library, NULL);
    if (is_new) g_ptr_array_add(libraries, (char *)library);
    return is_new;
}

static const struct running_code *code_of(struct waits *waits, uint32_t stack) {
    struct running_code *code = g_hash_table_lookup(waits->by_stack, GUINT_TO_POINTER(stack));
    if (code) return code;
    code = g_memdup2(&(struct running_code){.libraries = g_ptr_array_new()}, sizeof *code);
    g_hash_table_insert(waits->by_stack, GUINT_TO_POINTER(stack), code);
    const char *last_path = NULL;
    while (stack && !code->has_script) {
        struct stack_node node = stack_table_node(waits->stacks, stack);
        stack = node.parent;
        if (node.location >= MARKER_FIRST) continue;
        const struct location *location = code_table_look_up(waits->code, node.location);
        code->has_script = location->symbol != NULL;
        if (!location->path || location->path == last_path) continue;
        last_path = location->path;
        if (native_owner(last_path, "", NULL) != OWNER_RUNTIME)
            add_new(code->libraries, library_of(last_path));
    }
    return code;
}

static void learn(struct waits *waits, struct wait *wait, uint32_t stack) {
    const GPtrArray *libraries = code_of(waits, stack)->libraries;
    bool is_needed = !wait->stacks->len;
    for (guint i = 0; i < libraries->len; i++) is_needed |= add_new(wait->libraries, libraries->pdata[i]);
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
    if (event->type == RECORD_WAIT_BEGUN && code_of(waits, event->stack)->has_script)
        learn(waits, open_wait(waits, thread->index, thread->process->index), event->stack);
}

void waits_end_process(struct waits *waits, uint32_t process) {
    for (guint i = waits->open->len; i-- > 0;)
        if (g_array_index(waits->open, struct wait, i).process == process)
            g_array_remove_index_fast(waits->open, i);
}

bool waits_are_open(const struct waits *waits) { return waits->open->len; }

static bool share_a_library(GPtrArray *some, const GPtrArray *others) {
    for (guint i = 0; i < others->len; i++)
        if (g_ptr_array_find(some, others->pdata[i], NULL)) return true;
    return false;
}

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
        const struct running_code *code = code_of(waits, stack);
        if (code->has_script || !share_a_library(wait->libraries, code->libraries)) continue;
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
