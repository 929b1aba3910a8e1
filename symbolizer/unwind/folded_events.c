#include "symbolizer/unwind/folded_events.h"

#include "common/hash.h"

enum column { STEPS, TIMES, ADDRESSES, STACKS, COLUMNS };

/* The first byte of a step. */
enum {
    STEP_THREAD,   /* process, thread */
    STEP_OTHER,    /* type, use, size; a stack and an address in their columns */
    STEP_ALLOCATE, /* the size, unless it is its stack's last; a stack in its column */
    STEP_FREE,
    STEP_KIND = 3,
    IS_LATER = 4, /* than the event before, by a number in the column of times */
    HAS_SIZE = 8,
    SOURCE_SHIFT = 4, /* above that, an enum source */
};

/* Where the address of a block comes from. */
enum source {
    AS_DIFFERENCE,  /* from the last block that was allocated or freed in this way, in the column of addresses
                     */
    AS_SAME_STRIDE, /* that difference again */
    AS_RECENT,      /* a free of the block that was allocated so many before, as the step says */
    AS_REUSED,      /* the block of its size class that was freed last */
    AS_FOLLOWING,   /* where the last of its size class ended */
    AS_LAST_FREED,  /* the block that was freed so many before, as the step says */
    AS_AT_TOP,      /* where the last block ended that was not reused */
    SOURCES,
};

enum {
    CLASSES = 128,
    FREED_KEPT = 8,
    LAST_FREED = 16,
    RECENT = 1 << 14,
    SIZE_BITS = 12,
    STEP_BYTES_MAX = 40
};

struct block {
    uint64_t address, size;
};

struct event_model {
    struct chunk_state {
        uint64_t ticks, allocated, freed, top;
        uint32_t newest_stack;
        struct {
            uint64_t address, stride;
        } last[2]; /* by whether it was a free */
        uint64_t last_freed[LAST_FREED];
        struct size_class {
            uint64_t freed[FREED_KEPT], following;
            uint8_t count;
        } classes[CLASSES];
        uint32_t sizes[1 << SIZE_BITS]; /* by a hash of the stack */
    } state;
    /* Only the entries that this chunk has written are trusted. */
    struct block recent[RECENT];
    uint32_t recent_by_address[2 * RECENT];
};

struct event_model *event_model_new(void) {
    return g_new0(struct event_model, 1);
}

void event_model_free(struct event_model *model) { g_free(model); }

static inline uint64_t pack_difference(uint64_t difference) {
    return zigzag((int64_t)difference >> ALIGNED_BITS) | difference << (64 - ALIGNED_BITS);
}

static inline uint64_t unpack_difference(uint64_t number) {
    return (uint64_t)unzigzag(number & UINT64_MAX >> ALIGNED_BITS) << ALIGNED_BITS |
           number >> (64 - ALIGNED_BITS);
}

/* As glibc rounds. Under another allocator the guesses are only right less often. */
static inline uint64_t room_for(uint64_t size) { return MAX((size + 23) & ~UINT64_C(15), 32); }

static inline struct size_class *class_of(struct chunk_state *state, uint64_t size) {
    return &state->classes[room_for(size) / 16 % CLASSES];
}

static inline uint32_t *last_size(struct chunk_state *state, uint32_t stack) {
    return &state->sizes[hash_index(stack, SIZE_BITS)];
}

static inline uint32_t *place_of(struct event_model *model, uint64_t address) {
    return &model->recent_by_address[hash_index(address, 15)];
}

/* `back` is at least 1. */
static inline const struct block *recent_block(const struct event_model *model, uint64_t back) {
    return back - 1 < MIN(model->state.allocated, RECENT)
               ? &model->recent[(model->state.allocated - back) % RECENT]
               : NULL;
}

/* The address that a source gives for an allocation, or for a free. `number` is the one that the source
 * takes. */
static inline uint64_t address_from(struct event_model *model, enum source source, uint64_t number,
                                    bool is_free, uint64_t size) {
    struct chunk_state *state = &model->state;
    const struct size_class *class = class_of(state, size);
    switch (source) {
    case AS_DIFFERENCE:
        return state->last[is_free].address + unpack_difference(number);
    case AS_SAME_STRIDE:
        return state->last[is_free].address + state->last[is_free].stride;
    case AS_RECENT:
        return recent_block(model, number) ? recent_block(model, number)->address : 0;
    case AS_REUSED:
        return class->freed[class->count % FREED_KEPT];
    case AS_FOLLOWING:
        return class->following;
    case AS_LAST_FREED:
        return state->last_freed[(state->freed - number) % LAST_FREED];
    default:
        return state->top;
    }
}

static inline void learn(struct event_model *model, enum source source, uint64_t number,
                         const struct decoded_event *event) {
    struct chunk_state *state = &model->state;
    bool is_free = event->type == RECORD_FREE;
    if (source <= AS_SAME_STRIDE) {
        state->last[is_free].stride = event->address - state->last[is_free].address;
        state->last[is_free].address = event->address;
    }
    if (is_free) {
        const struct block *block = source == AS_RECENT ? recent_block(model, number) : NULL;
        struct size_class *class = block ? class_of(state, block->size) : NULL;
        if (class) class->freed[++class->count % FREED_KEPT] = event->address;
        state->last_freed[state->freed++ % LAST_FREED] = event->address;
        return;
    }
    struct size_class *class = class_of(state, event->size);
    if (source == AS_REUSED) class->count--;
    if (source != AS_REUSED && source != AS_LAST_FREED)
        class->following = state->top = event->address + room_for(event->size);
    *last_size(state, event->stack) = (uint32_t)event->size;
    model->recent[state->allocated++ % RECENT] = (struct block){event->address, event->size};
}

static inline enum source choose_source(struct event_model *model, const struct decoded_event *event,
                                        uint64_t *number) {
    static const enum source guesses[] = {AS_REUSED, AS_AT_TOP, AS_FOLLOWING};
    bool is_free = event->type == RECORD_FREE;
    if (is_free) {
        *number = (uint32_t)model->state.allocated - *place_of(model, event->address);
        const struct block *block = recent_block(model, *number);
        if (block && block->address == event->address) return AS_RECENT;
    } else {
        *place_of(model, event->address) = (uint32_t)model->state.allocated;
        for (size_t i = 0; i < G_N_ELEMENTS(guesses); i++)
            if (address_from(model, guesses[i], 0, false, event->size) == event->address) return guesses[i];
        for (*number = 1; *number <= LAST_FREED; ++*number)
            if (address_from(model, AS_LAST_FREED, *number, false, 0) == event->address) return AS_LAST_FREED;
    }
    *number = pack_difference(event->address - model->state.last[is_free].address);
    return address_from(model, AS_SAME_STRIDE, 0, is_free, 0) == event->address ? AS_SAME_STRIDE
                                                                                : AS_DIFFERENCE;
}

static inline bool takes_number_in_step(enum source source) {
    return source == AS_RECENT || source == AS_LAST_FREED;
}

/* A stack that is newer than all so far is usually so by a few frames. The lowest bit tells which it is. */
static inline uint8_t *put_stack(uint8_t *at, struct chunk_state *state, uint32_t stack) {
    bool is_newest = stack > state->newest_stack;
    at = put_varint(at, (uint64_t)(is_newest ? stack - state->newest_stack : stack) << 1 | is_newest);
    state->newest_stack = MAX(state->newest_stack, stack);
    return at;
}

static inline uint32_t read_stack(struct cursor *column, struct chunk_state *state) {
    uint64_t number = cursor_varint(column);
    return number & 1 ? state->newest_stack += (uint32_t)(number >> 1) : (uint32_t)(number >> 1);
}

static inline void put_event(struct event_model *model, const struct decoded_event *event,
                             uint8_t *at[COLUMNS]) {
    struct chunk_state *state = &model->state;
    uint8_t *step = at[STEPS]++;
    *step = event->ticks != state->ticks ? IS_LATER : 0;
    if (*step) at[TIMES] = put_varint(at[TIMES], event->ticks - state->ticks);
    state->ticks = event->ticks;
    if (event->type != RECORD_FREE) at[STACKS] = put_stack(at[STACKS], state, event->stack);
    if (event->type != RECORD_FREE && event->type != RECORD_ALLOCATE) {
        *step |= STEP_OTHER;
        at[STEPS] = put_varint(put_varint(put_varint(at[STEPS], event->type), event->use), event->size);
        at[ADDRESSES] = put_varint(at[ADDRESSES], event->address);
        return;
    }
    if (event->type == RECORD_ALLOCATE && event->size != *last_size(state, event->stack)) {
        *step |= HAS_SIZE;
        at[STEPS] = put_varint(at[STEPS], event->size);
    }
    uint64_t number = 0;
    enum source source = choose_source(model, event, &number);
    *step |= (event->type == RECORD_FREE ? STEP_FREE : STEP_ALLOCATE) | source << SOURCE_SHIFT;
    if (takes_number_in_step(source)) at[STEPS] = put_varint(at[STEPS], number);
    if (source == AS_DIFFERENCE) at[ADDRESSES] = put_varint(at[ADDRESSES], number);
    learn(model, source, number, event);
}

void folded_events_write(struct event_model *model, const struct batch *batch, uint32_t first_stack,
                         GByteArray *out) {
    size_t room = (batch->count + batch->spans->len + 1) * STEP_BYTES_MAX;
    /* The columns are built behind the room for their sizes, and then moved together. */
    uint8_t *start = g_byte_array_set_size(out, (guint)(STEP_BYTES_MAX + COLUMNS * room))->data, *at[COLUMNS];
    for (int column = 0; column < COLUMNS; column++) at[column] = start + STEP_BYTES_MAX + column * room;
    model->state = (struct chunk_state){0};
    for (size_t s = 0, i = 0; s < batch->spans->len; s++) {
        const struct event_span *span = &g_array_index(batch->spans, struct event_span, s);
        *at[STEPS] = STEP_THREAD;
        at[STEPS] = put_varint(put_varint(at[STEPS] + 1, span->process), span->thread);
        for (; i < span->end; i++) {
            struct decoded_event event = batch->events[i];
            if (event.stack) event.stack += first_stack;
            put_event(model, &event, at);
        }
    }
    uint8_t *end = start;
    size_t sizes[COLUMNS];
    for (int column = 0; column < COLUMNS; column++) {
        sizes[column] = (size_t)(at[column] - (start + STEP_BYTES_MAX + column * room));
        if (column < COLUMNS - 1) end = put_varint(end, sizes[column]);
    }
    for (int column = 0; column < COLUMNS; column++)
        end = (uint8_t *)memmove(end, at[column] - sizes[column], sizes[column]) + sizes[column];
    g_byte_array_set_size(out, (guint)(end - start));
}

static inline struct decoded_event read_event(struct event_model *model, uint8_t step,
                                              struct cursor columns[COLUMNS]) {
    struct chunk_state *state = &model->state;
    struct decoded_event event = {.ticks = state->ticks +=
                                  step & IS_LATER ? cursor_varint(&columns[TIMES]) : 0};
    bool is_free = (step & STEP_KIND) == STEP_FREE;
    if (!is_free) event.stack = read_stack(&columns[STACKS], state);
    if (G_UNLIKELY((step & STEP_KIND) == STEP_OTHER)) {
        event.type = (uint8_t)cursor_varint(&columns[STEPS]);
        event.use = (uint8_t)cursor_varint(&columns[STEPS]);
        event.size = cursor_varint(&columns[STEPS]);
        event.address = cursor_varint(&columns[ADDRESSES]);
        return event;
    }
    event.type = is_free ? RECORD_FREE : RECORD_ALLOCATE;
    if (!is_free)
        event.size = step & HAS_SIZE ? cursor_varint(&columns[STEPS]) : *last_size(state, event.stack);
    enum source source = step >> SOURCE_SHIFT;
    uint64_t number = takes_number_in_step(source) ? cursor_varint(&columns[STEPS])
                      : source == AS_DIFFERENCE    ? cursor_varint(&columns[ADDRESSES])
                                                   : 0;
    event.address = address_from(model, source, number, is_free, event.size);
    learn(model, source, number, &event);
    return event;
}

void folded_events_read(struct event_model *model, struct cursor *chunk, struct batch *batch) {
    struct cursor columns[COLUMNS];
    uint64_t sizes[COLUMNS - 1];
    for (int column = 0; column < COLUMNS - 1; column++) sizes[column] = cursor_varint(chunk);
    for (int column = 0; column < COLUMNS; column++)
        columns[column] = cursor_part(chunk, column < COLUMNS - 1 ? sizes[column] : cursor_left(chunk));
    model->state = (struct chunk_state){0};
    for (struct event_span *span = NULL; cursor_left(&columns[STEPS]);) {
        uint8_t step = cursor_u8(&columns[STEPS]);
        if (G_UNLIKELY(step == STEP_THREAD)) {
            struct event_span next = {.process = (uint32_t)cursor_varint(&columns[STEPS])};
            next.thread = (uint32_t)cursor_varint(&columns[STEPS]);
            g_array_append_val(batch->spans, next);
            span = &g_array_index(batch->spans, struct event_span, batch->spans->len - 1);
            step = cursor_u8(&columns[STEPS]);
        }
        struct decoded_event event = read_event(model, step, columns);
        bool is_damaged = columns[STEPS].failed | columns[TIMES].failed | columns[ADDRESSES].failed |
                          columns[STACKS].failed;
        if (G_UNLIKELY(is_damaged || !span || !(step & STEP_KIND) || step >> SOURCE_SHIFT >= SOURCES ||
                       batch->count == BATCH_EVENTS_MAX)) {
            if (span && !span->end) g_array_set_size(batch->spans, batch->spans->len - 1);
            return cursor_fail(chunk);
        }
        batch_add(batch, event);
        span->end = batch->count;
    }
}
