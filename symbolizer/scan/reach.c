#include "symbolizer/scan/reach.h"

#include "symbolizer/analysis/retention.h"

void reach_init(struct reach *reach, const struct capture *capture, const struct heap_at *heap,
                struct globals *globals, struct forest_writer *forest) {
    *reach = (struct reach){capture,
                            heap,
                            globals,
                            forest,
                            g_new0(uint32_t, heap->blocks->len + 1),
                            g_new0(uint32_t, heap->objects->len + 1),
                            g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                            g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                            g_hash_table_new(NULL, NULL)};
}

void reach_deinit(struct reach *reach) {
    g_free(reach->block_steps);
    g_free(reach->object_steps);
    g_array_unref(reach->queue);
    g_array_unref(reach->parts);
    g_hash_table_unref(reach->roots);
}

uint32_t reach_root(struct reach *reach, const char *label) {
    uint32_t edge = forest_label(reach->forest, label);
    uint32_t step = GPOINTER_TO_UINT(g_hash_table_lookup(reach->roots, GUINT_TO_POINTER(edge)));
    if (step) return step;
    step = forest_add(reach->forest, (struct scan_step){.edge = edge});
    g_hash_table_insert(reach->roots, GUINT_TO_POINTER(edge), GUINT_TO_POINTER(step));
    return step;
}

static const struct span *block_at(const struct reach *reach, uint32_t index) {
    return &g_array_index(reach->heap->blocks, struct span, index);
}

static uint32_t index_of(const struct reach *reach, const struct span *block) {
    return (uint32_t)(block - block_at(reach, 0));
}

const struct span *reach_new_block(const struct reach *reach, uint64_t word) {
    uint32_t number = spans_find(reach->heap->blocks, word);
    return number && !reach->block_steps[number - 1] ? block_at(reach, number - 1) : NULL;
}

static uint32_t add_block(struct reach *reach, const struct span *block, enum step_kind kind,
                          uint32_t parent) {
    uint64_t first =
        block->size >= sizeof first ? pointers_word(&reach->capture->pointers, span_start(block)) : 0;
    uint32_t type = first ? forest_label(reach->forest, globals_type_of(reach->globals, first)) : 0;
    return forest_add(reach->forest, (struct scan_step){kind, parent, 0, type, block->key});
}

static void take(struct reach *reach, const struct span *block, enum step_kind kind, uint32_t parent) {
    uint32_t index = index_of(reach, block);
    reach->block_steps[index] = add_block(reach, block, kind, parent);
    g_array_append_val(kind == STEP_PART ? reach->parts : reach->queue, index);
}

void reach_take(struct reach *reach, const struct span *block, uint32_t parent) {
    take(reach, block, STEP_BLOCK, parent);
}

static uint32_t new_object(const struct reach *reach, uint64_t word) {
    uint32_t number = spans_find(reach->heap->objects, word);
    return number && !reach->object_steps[number - 1] ? number : 0;
}

static void take_object(struct reach *reach, uint32_t number, uint32_t owner) {
    uint64_t key = g_array_index(reach->heap->objects, struct span, number - 1).key;
    reach->object_steps[number - 1] =
        forest_add(reach->forest, (struct scan_step){STEP_PART, owner, 0, 0, key});
}

bool reach_wants_part(const struct reach *reach, uint64_t word) {
    return new_object(reach, word) || reach_new_block(reach, word);
}

void reach_take_part(struct reach *reach, uint64_t word, uint32_t owner) {
    uint32_t object = new_object(reach, word);
    if (object)
        take_object(reach, object, owner);
    else
        take(reach, reach_new_block(reach, word), STEP_PART, owner);
}

/* Runs the statement that follows for each pointer in a block, as `word`. */
#define EACH_POINTER(reach, block, word)                                                              \
    for (uint64_t word,                                                                               \
         at = pointers_below(&(reach)->capture->pointers, span_start(block)),                         \
         end = pointers_below(&(reach)->capture->pointers, (span_start(block) + (block)->size) & -8); \
         at < end && ((word) = pointers_value(&(reach)->capture->pointers, (uint32_t)at), true); at++)

/* Only what a runtime's object owns is believed when it points to such an object, as an array of them does.
 */
static void follow(struct reach *reach, enum step_kind kind, bool takes_objects) {
    for (guint i = 0; i < reach->queue->len; i++) {
        uint32_t index = g_array_index(reach->queue, uint32_t, i), step = reach->block_steps[index];
        EACH_POINTER(reach, block_at(reach, index), word) {
            const struct span *block = reach_new_block(reach, word);
            uint32_t object = !block && takes_objects ? new_object(reach, word) : 0;
            if (block) take(reach, block, kind, step);
            if (object) take_object(reach, object, step);
        }
    }
    g_array_set_size(reach->queue, 0);
}

void reach_follow(struct reach *reach) { follow(reach, STEP_BLOCK, false); }

void reach_follow_parts(struct reach *reach) {
    g_array_append_vals(reach->queue, reach->parts->data, reach->parts->len);
    g_array_set_size(reach->parts, 0);
    follow(reach, STEP_BLOCK, true);
}

enum lost_state { UNSEEN, HEAD, BELOW };

/* A head is a lost block that no other leads to. Of a ring, it is the one with the lowest address. */
static uint8_t *find_heads(struct reach *reach) {
    uint8_t *states = g_new0(uint8_t, reach->heap->blocks->len + 1);
    for (uint32_t first = 0; first < reach->heap->blocks->len; first++) {
        if (reach->block_steps[first] || states[first]) continue;
        states[first] = HEAD;
        for (g_array_append_val(reach->queue, first); reach->queue->len;) {
            const struct span *from =
                block_at(reach, g_array_index(reach->queue, uint32_t, reach->queue->len - 1));
            g_array_set_size(reach->queue, reach->queue->len - 1);
            EACH_POINTER(reach, from, word) {
                const struct span *block = reach_new_block(reach, word);
                uint32_t index = block ? index_of(reach, block) : first;
                if (index == first) continue;
                if (states[index] == UNSEEN) g_array_append_val(reach->queue, index);
                states[index] = BELOW;
            }
        }
    }
    return states;
}

static void add_lost(struct reach *reach) {
    g_autofree uint8_t *states = find_heads(reach);
    for (uint32_t i = 0; i < reach->heap->blocks->len; i++)
        if (states[i] == HEAD) take(reach, block_at(reach, i), STEP_LOST_HEAD, reach_root(reach, LOST_ROOT));
    follow(reach, STEP_LOST_BELOW, false);
}

void reach_finish(struct reach *reach, bool is_lost) {
    uint32_t first_lost = reach->forest->step_count + 1;
    if (is_lost) add_lost(reach);
    for (uint32_t i = 0; i < reach->heap->blocks->len; i++)
        if (!reach->block_steps[i])
            take(reach, block_at(reach, i), STEP_PART, reach_root(reach, NO_REFERENCE));
    for (guint i = 0; i < reach->heap->inner->len; i++) {
        const struct span *inner = &g_array_index(reach->heap->inner, struct span, i);
        uint32_t outer = reach->block_steps[spans_above(reach->heap->blocks, span_start(inner)) - 1];
        add_block(reach, inner, is_lost && outer >= first_lost ? STEP_LOST_BELOW : STEP_BLOCK, outer);
    }
    for (uint32_t i = 0; i < reach->heap->objects->len; i++)
        if (!reach->object_steps[i]) take_object(reach, i + 1, reach_root(reach, NO_REFERENCE));
}
