#include "preload/stack/shadow.h"

enum {
    FIRST_CAPACITY = 64,
    MANY_CHANGES = 48,
    BYTES_FOR_A_BLOCK = sizeof(struct stack_block) + sizeof(struct fingerprint) + STACK_BLOCK_WORDS
};

THREAD_LOCAL bool (*shadow_position_test)(const uint64_t *slot, uint64_t top);

static size_t mapped_bytes(size_t capacity) {
    return capacity * BYTES_FOR_A_BLOCK + sizeof(struct changed_words);
}

void shadow_deinit(struct shadow *shadow) {
    if (shadow->blocks) sys_unmap_private(shadow->blocks, mapped_bytes(shadow->capacity));
}

bool shadow_reserve(struct shadow *shadow, size_t bytes) {
    size_t capacity = FIRST_CAPACITY;
    while (capacity * STACK_BLOCK_BYTES < bytes) capacity *= 2;
    struct stack_block *blocks = sys_map_private(mapped_bytes(capacity));
    if (!blocks) return false;
    shadow_deinit(shadow);
    shadow->blocks = blocks;
    shadow->prints = (struct fingerprint *)(blocks + capacity);
    shadow->recorded = (uint8_t *)(shadow->prints + capacity);
    shadow->changed = (struct changed_words *)(shadow->recorded + capacity * STACK_BLOCK_WORDS);
    shadow->capacity = capacity;
    shadow->in_use = 0;
    return true;
}

static COLD void take_into_use(struct shadow *shadow, size_t blocks) {
    size_t first = shadow->capacity - blocks, count = blocks - shadow->in_use;
    memset(&shadow->blocks[first], 0, count * sizeof *shadow->blocks);
    memset(&shadow->prints[first], 0, count * sizeof *shadow->prints);
    memset(&shadow->recorded[first * STACK_BLOCK_WORDS], 0, count * STACK_BLOCK_WORDS);
    shadow->in_use = blocks;
}

/* A window's words, as the entries see them. */
struct window_words {
    uint64_t *words;
    uint8_t *recorded;
    uint64_t address, top;
    int64_t position; /* the index after the last entry's word; it can lie in the window before */
};

/* A word that fails can pass later with the same value, in another frame. So its copy is made to differ. */
static uint64_t entry_for_position(uint64_t *copy, uint64_t address, uint64_t top) {
    if (shadow_position_test((const uint64_t *)address, top))
        return stack_entry(ENTRY_ADDRESS, 0, LINE_WORD_TAG | *copy >> 32);
    *copy |= 1;
    return 0;
}

INLINE bool may_be_position(uint64_t word) { return (word >> 32 | word << 32) - 1 < LINE_LIMIT - 1; }

INLINE uint8_t *put_changes(uint8_t *at, const uint16_t *index, const uint16_t *end,
                            struct window_words *window, bool keeps_positions) {
    uint64_t *words = window->words;
    uint8_t *recorded = window->recorded;
    uint64_t address = window->address, top = window->top, position = (uint64_t)window->position;
    for (; index < end; index++) {
        uint64_t i = *index, entry = keeps_positions && may_be_position(words[i])
                                         ? entry_for_position(&words[i], address + i * 8, top)
                                         : entry_for_word(words[i], address + i * 8, top);
        if (!entry && !recorded[i]) continue;
        recorded[i] = entry != 0;
        at = stack_entry_write(at, entry + stack_entry(0, i - position, 0));
        position = i + 1;
    }
    window->position = (int64_t)position;
    return at;
}

/* A few changes tend to repeat from one allocation to the next, so branches are cheapest for them. */
static __attribute__((noinline)) uint8_t *put_few_changes(uint8_t *at, const uint16_t *index,
                                                          const uint16_t *end, struct window_words *window) {
    return put_changes(at, index, end, window, false);
}

static __attribute__((noinline)) uint8_t *put_with_positions(uint8_t *at, const uint16_t *index,
                                                             const uint16_t *end,
                                                             struct window_words *window) {
    return put_changes(at, index, end, window, true);
}

/* The same without branches, which many changes make hard to predict. Vector gathers are slower than both. */
static __attribute__((noinline)) uint8_t *put_many_changes(uint8_t *at, const uint16_t *index,
                                                           const uint16_t *end, struct window_words *window) {
    const uint64_t *words = window->words;
    uint8_t *recorded = window->recorded;
    uint64_t address = window->address, top = window->top, position = (uint64_t)window->position;
    uint16_t wanted[STACK_BLOCK_WORDS];
    size_t count = 0;
    for (; index < end; index++) {
        uint64_t i = *index, word = words[i];
        uint8_t before = recorded[i];
        recorded[i] = code_map_holds(arch_plain_address(word)) | is_link(word, address + i * 8, top);
        wanted[count] = (uint16_t)i;
        count += recorded[i] | before;
    }
    for (size_t n = 0; n < count; n++) {
        uint64_t i = wanted[n], word = words[i], distance = word - (address + i * 8);
        uint64_t near = is_link(word, address + i * 8, top) & (distance <= ENTRY_DISTANCE_MAX);
        uint64_t value = arch_plain_address(word) ^ ((arch_plain_address(word) ^ distance) & -near);
        uint64_t entry = stack_entry(ENTRY_ADDRESS - near, 0, value) & -(uint64_t)recorded[i];
        at = stack_entry_write(at, entry + stack_entry(0, i - position, 0));
        position = i + 1;
    }
    window->position = (int64_t)position;
    return at;
}

uint8_t *shadow_diff(struct shadow *shadow, uint64_t from, uint64_t limit, uint64_t top, uint8_t *at,
                     struct entry_sink *sink) {
    uint64_t address = from & -(uint64_t)STACK_BLOCK_BYTES;
    size_t to_top = (top - address) / STACK_BLOCK_BYTES, block = shadow->capacity - to_top;
    if (unlikely(to_top > shadow->in_use)) take_into_use(shadow, to_top);
    size_t first_word = (from - address) / 8;
    int64_t position = (int64_t)first_word;
    for (;; address += (uint64_t)WINDOW_BLOCKS * STACK_BLOCK_BYTES, block += WINDOW_BLOCKS, first_word = 0) {
        size_t left = (limit - address + STACK_BLOCK_BYTES - 1) / STACK_BLOCK_BYTES;
        struct stack_window window = {(const struct stack_block *)address, &shadow->blocks[block],
                                      &shadow->prints[block], left < WINDOW_BLOCKS ? left : WINDOW_BLOCKS,
                                      first_word};
        *window.prints = (struct fingerprint){{0}};
        const uint16_t *index = shadow->changed->indices,
                       *end = index + shadow->comparer->find_changes(&window, shadow->changed);

        struct window_words words = {window.shadow->words, &shadow->recorded[block * STACK_BLOCK_WORDS],
                                     address, top, position};
        for (; index < end; index += STACK_BLOCK_WORDS) {
            if (unlikely(!(at = entry_room(sink, at)))) return NULL;
            if (unlikely(WINDOW_WORDS - words.position > ENTRY_GAP_MAX)) {
                at = put_control(at, CONTROL_SKIP, (uint64_t)-words.position);
                words.position = 0;
            }
            at = (shadow_position_test         ? put_with_positions
                  : end - index < MANY_CHANGES ? put_few_changes
                                               : put_many_changes)(
                at, index, end - index < STACK_BLOCK_WORDS ? end : index + STACK_BLOCK_WORDS, &words);
        }
        if (likely(left <= WINDOW_BLOCKS)) return at;
        position = words.position - WINDOW_WORDS;
    }
}
