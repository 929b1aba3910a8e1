#include "symbolizer/analysis/fault_stacks.h"

#include "symbolizer/unwind/walker.h"

struct fault_stacks {
    struct running_codes *codes;
    struct walker *walker; /* NULL until it is needed, as it is large */
    struct stack_image image;
    GHashTable *walked; /* by fault */
};

struct fault_stacks *fault_stacks_new(struct running_codes *codes) {
    struct fault_stacks *stacks = g_new(struct fault_stacks, 1);
    *stacks = (struct fault_stacks){.codes = codes, .walked = g_hash_table_new(NULL, NULL)};
    stack_image_init(&stacks->image, 0);
    return stacks;
}

void fault_stacks_free(struct fault_stacks *stacks) {
    g_clear_pointer(&stacks->walker, walker_free);
    stack_image_deinit(&stacks->image);
    g_hash_table_unref(stacks->walked);
    g_free(stacks);
}

const struct sampled_fault *fault_nearest(const struct profile_process *process, uint64_t ticks,
                                          uint64_t address, uint64_t *end) {
    const struct sampled_fault *first = (const struct sampled_fault *)process->faults->data,
                               *all_end = first + process->faults->len;
    for (size_t left = process->faults->len; left;) {
        bool is_before = first[left / 2].ticks < ticks;
        first += is_before ? left / 2 + 1 : 0;
        left = is_before ? left - left / 2 - 1 : left / 2;
    }
    const struct sampled_fault *below = NULL, *above = NULL;
    for (const struct sampled_fault *fault = first; fault < all_end && fault->ticks == ticks; fault++) {
        if (fault->address <= address && (!below || fault->address > below->address)) below = fault;
        if (fault->address > address && (!above || fault->address < above->address)) above = fault;
    }
    uint64_t middle = below && above ? below->address + (above->address - below->address) / 2 : 0;
    if (above) *end = MIN(*end, address < middle ? middle : above->address);
    return !above || address < middle ? below : above;
}

static uint32_t walk(struct fault_stacks *stacks, const struct profile_process *process,
                     const struct sampled_fault *fault) {
    void *known;
    if (g_hash_table_lookup_extended(stacks->walked, fault, NULL, &known)) return GPOINTER_TO_UINT(known);
    if (!stacks->walker)
        stacks->walker = walker_new(stacks->codes->code, stacks->codes->stacks,
                                    (struct walker_options){.mode = UNWIND_DWARF, .sampled = true});
    struct cursor entries = cursor_over(fault->entries.data, fault->entries.size);
    stack_image_reset(&stacks->image);
    stack_image_read_entries(&stacks->image, &entries);
    uint32_t stack =
        entries.failed ? STACK_ROOT : walker_walk(stacks->walker, &stacks->image, process, fault->ticks);
    g_hash_table_insert(stacks->walked, (void *)fault, GUINT_TO_POINTER(stack));
    return stack;
}

uint32_t fault_stacks_join(struct fault_stacks *stacks, const struct profile_process *process,
                           const struct sampled_fault *fault, uint32_t call) {
    struct running_codes *codes = stacks->codes;
    uint32_t stack = walk(stacks, process, fault);
    if (!call) return stack;
    for (struct stack_node node;
         call && ((node = stack_table_node(codes->stacks, call)).location >= MARKER_FIRST ||
                  !code_table_look_up(codes->code, node.location)->symbol);)
        call = node.parent;
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(struct stack_node));
    while (running_code_of(codes, stack)->libraries->len) {
        struct stack_node node = stack_table_node(codes->stacks, stack);
        g_array_append_val(nodes, node);
        stack = node.parent;
    }
    for (guint i = nodes->len; i-- > 0;) {
        struct stack_node node = g_array_index(nodes, struct stack_node, i);
        node.parent = call;
        call = stack_table_add(codes->stacks, node);
    }
    return call;
}
