#include "symbolizer/unwind/stack_image.h"

enum { FIRST_CAPACITY = 8192, GROWTH_WORDS = 512 };

void stack_image_init(struct stack_image *image, uint64_t stack_size) {
    *image = (struct stack_image){
        .words_end = g_new(uint64_t, FIRST_CAPACITY) + FIRST_CAPACITY,
        .capacity = FIRST_CAPACITY,
        .side = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
        .chain = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .scripts = g_new(struct script_frame, SCRIPT_DEPTH_MAX),
        .cap = stack_size ? stack_size : UINT64_MAX,
    };
}

void stack_image_deinit(struct stack_image *image) {
    g_free(image->words_end - image->capacity);
    g_array_unref(image->side);
    g_array_unref(image->chain);
    g_free(image->scripts);
}

void stack_image_settle(struct stack_image *image) {
    image->is_building = false;
    image->changed_below = 0;
    image->scripts_unchanged = image->script_count;
}

void stack_image_skip_event(struct stack_image *image) {
    image->is_building = false;
    image->folded = 0;
}

void stack_image_reset(struct stack_image *image) {
    image->recorded = (struct registers){{0}};
    image->folded = 0;
    image->top = image->in_use = image->script_count = image->scripts_unchanged = 0;
    image->on_side_stack = image->is_building = false;
    image->changed_below = UINT64_MAX;
    g_array_set_size(image->chain, 0);
}

static G_GNUC_NO_INLINE bool deepen(struct stack_image *image, uint64_t depth) {
    if (depth > STACK_BYTES_MAX / 8) return false;
    depth += GROWTH_WORDS;
    if (depth > image->capacity) {
        size_t capacity = MAX(depth, 2 * image->capacity);
        uint64_t *end = g_new(uint64_t, capacity) + capacity;
        memcpy(end - image->in_use, image->words_end - image->in_use, image->in_use * 8);
        g_free(image->words_end - image->capacity);
        image->words_end = end;
        image->capacity = capacity;
    }
    memset(image->words_end - depth, 0, (depth - image->in_use) * 8);
    image->in_use = depth;
    return true;
}

static inline bool set_word(struct stack_image *image, uint64_t entry) {
    uint64_t index = image->position + stack_entry_gap(entry), value = stack_entry_value(entry);
    image->position = index + 1;
    uint64_t address = (image->own_from ? image->own_from : image->recorded.slot[REGISTER_SP]) + index * 8;
    enum entry_kind kind = stack_entry_kind(entry);
    value += kind == ENTRY_LINK ? address : 0;

    if (G_UNLIKELY(image->writing_side)) {
        if (index >= SIDE_STACK_BYTES_MAX / 8) return false;
        if (index >= image->side->len) g_array_set_size(image->side, (guint)index + 1);
        g_array_index(image->side, uint64_t, index) = value;
        return true;
    }
    uint64_t depth = (image->top - address) / 8;
    if (G_UNLIKELY(depth - 1 >= image->in_use) && (!depth || !deepen(image, depth))) return false;
    *(image->words_end - depth) = value;
    image->changed_below = MAX(image->changed_below, address + 8);
    return true;
}

static void change_script(struct stack_image *image, size_t index) {
    image->scripts_unchanged = MIN(image->scripts_unchanged, index);
    image->changed_below = MAX(image->changed_below, image->scripts[index].anchor + 1);
}

static bool control_scripts(struct stack_image *image, uint64_t what, uint64_t value) {
    size_t count = image->script_count;
    if (what == CONTROL_SCRIPTS_KEPT && value < count) {
        change_script(image, image->script_count = value);
        return true;
    }
    if (what == CONTROL_SCRIPT && count < SCRIPT_DEPTH_MAX)
        image->scripts[image->script_count++] =
            (struct script_frame){value | SCRIPT_NAME_BIT, count ? image->scripts[count - 1].anchor : 0, 0};
    else if (what == CONTROL_SCRIPT_ANCHOR && count)
        image->scripts[count - 1].anchor = value;
    else if (what == CONTROL_SCRIPT_LINE && count && value < LINE_LIMIT)
        image->scripts[count - 1].line = (uint32_t)value;
    else
        return false;
    /* A new frame's anchor comes before its line, and can be far below the one that it has until then. */
    if (what != CONTROL_SCRIPT) change_script(image, image->script_count - 1);
    return true;
}

static inline bool control(struct stack_image *image, uint64_t what, uint64_t value) {
    if (G_LIKELY(what < REGISTER_COUNT)) {
        uint64_t *slot = &image->recorded.slot[what];
        *slot = (value + (what == REGISTER_SP ? *slot : 0)) & ENTRY_VALUE_MAX;
        return true;
    }
    switch (what) {
    case CONTROL_TOP:
        image->top = value;
        image->changed_below = UINT64_MAX;
        return true;
    case CONTROL_SIDE:
        image->on_side_stack = image->writing_side = true;
        g_array_set_size(image->side, 0);
        return true;
    case CONTROL_ROOT:
        image->root_slot = image->recorded.slot[REGISTER_SP] + value;
        return true;
    case CONTROL_OWN:
        image->writing_side = false;
        image->own_from = value;
        image->position = 0;
        return true;
    case CONTROL_INTERRUPTED:
        image->is_interrupted = true;
        image->link_register = value;
        return true;
    case CONTROL_SKIP:
        image->position += value;
        return true;
    default:
        return control_scripts(image, what, value);
    }
}

void stack_image_read_entries(struct stack_image *image, struct cursor *cursor) {
    /* A record with only a folded stack leaves all as it is, for an event whose own stack has not changed. */
    struct cursor ahead = *cursor;
    uint64_t first = stack_entry_read(&ahead);
    if ((uint16_t)first == stack_entry(ENTRY_CONTROL, CONTROL_FOLDED, 0) &&
        stack_entry_read(&ahead) == ENTRIES_END) {
        image->folded = (uint32_t)stack_entry_value(first);
        *cursor = ahead;
        return;
    }
    if (!image->is_building) {
        image->is_building = true;
        image->on_side_stack = image->writing_side = image->is_interrupted = false;
        image->own_from = image->root_slot = image->position = 0;
    }
    for (uint64_t entry; (entry = stack_entry_read(cursor)) != ENTRIES_END;) {
        bool sound = stack_entry_kind(entry) == ENTRY_CONTROL
                         ? control(image, stack_entry_gap(entry), stack_entry_value(entry))
                         : set_word(image, entry);
        if (G_LIKELY(sound)) continue;
        cursor_fail(cursor);
        return;
    }
}

void stack_image_read_chain(struct stack_image *image, struct cursor *cursor) {
    uint64_t kept = cursor_varint(cursor), added = cursor_varint(cursor);
    if (kept > image->chain->len || added > STACK_DEPTH_MAX - kept) {
        cursor_fail(cursor);
        return;
    }
    g_array_set_size(image->chain, (guint)(kept + added));
    for (uint64_t i = added; i-- > 0;) g_array_index(image->chain, uint64_t, kept + i) = cursor_u64(cursor);
    image->changed_below = UINT64_MAX;
}

struct registers stack_image_registers(const struct stack_image *image) {
    struct registers registers = image->recorded;
    for (int slot = 0; slot < REGISTER_SAVED_COUNT; slot++)
        if (registers.slot[slot]) registers.slot[slot] += registers.slot[REGISTER_SP] - 1;
    return registers;
}
