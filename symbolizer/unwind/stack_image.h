/* A thread's stack and registers, rebuilt from the differences in its records. */
#pragma once

#include <glib.h>

#include "common/events.h"

struct stack_image {
    struct registers recorded; /* as the entries give them */
    uint64_t top;
    uint64_t *words_end; /* the word below `top` is just before this */
    size_t capacity, in_use;
    uint64_t changed_below; /* no word from here up has changed since `stack_image_settle` */

    /* These hold for one event. */
    bool is_building;
    bool on_side_stack, writing_side;
    uint64_t own_from; /* with a side stack: where the thread's own is in use from; or 0 */
    uint32_t folded;   /* or 0 */
    uint64_t root_slot;
    bool is_interrupted;
    uint64_t link_register;
    uint64_t position; /* in words, from where the entries started */
    GArray *side;      /* words from the stack pointer up */

    struct script_frame *scripts; /* outermost first */
    size_t script_count;
    size_t
        scripts_unchanged; /* since `stack_image_settle`; the anchors of the others count as changed words */

    GArray *chain; /* return addresses, outermost first */
    uint64_t cap;  /* MEMTRACK_STACK_SIZE, or UINT64_MAX */
};

void stack_image_init(struct stack_image *image, uint64_t stack_size);
void stack_image_deinit(struct stack_image *image);

/* For a thread record. */
void stack_image_reset(struct stack_image *image);
/* These take the record after its type byte, and fail the cursor on damage. */
void stack_image_read_entries(struct stack_image *image, struct cursor *cursor);
void stack_image_read_chain(struct stack_image *image, struct cursor *cursor);
/* Call after each event that has a stack. */
void stack_image_settle(struct stack_image *image);
/* Call instead after an event whose stack, if it has one, is not walked. Its words still count as changed. */
void stack_image_skip_event(struct stack_image *image);

struct registers stack_image_registers(const struct stack_image *image);

/* Fails outside the part of the stack that was captured. */
static inline bool stack_image_word(const struct stack_image *image, uint64_t address, uint64_t *word) {
    uint64_t from = image->recorded.slot[REGISTER_SP];
    if (G_UNLIKELY(image->on_side_stack)) {
        uint64_t index = (address - from) / 8;
        /* A signal stack can lie inside the thread's own, whose words lack the links that point down. */
        bool in_own = index >= image->side->len && image->own_from && address >= image->own_from &&
                      address < image->top;
        if (!in_own && index < MIN(image->cap, SIDE_STACK_BYTES_MAX) / 8) {
            *word = index < image->side->len ? g_array_index(image->side, uint64_t, index) : 0;
            return true;
        }
        if (!in_own) return false;
        from = image->own_from;
    }
    if (address < from || address - from >= image->cap || address >= image->top) return false;
    uint64_t depth = (image->top - address + 7) / 8;
    *word = depth <= image->in_use ? *(image->words_end - depth) : 0;
    return true;
}

static inline uint64_t stack_image_word_or_zero(const struct stack_image *image, uint64_t address) {
    uint64_t word;
    return stack_image_word(image, address, &word) ? word : 0;
}
