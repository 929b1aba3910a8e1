#include "symbolizer/unwind/decoder.h"

#include "symbolizer/profile/format_1.h"
#include "symbolizer/unwind/folded_events.h"

enum { EVENT_BYTES_MIN = 3 };

struct decoder {
    const struct profile *profile;
    struct chunk_reader *reader;
    struct walker *walker;
    struct unfolder *unfolder;
    struct event_model *model;
    struct shortcut_list *shortcuts; /* only in the collector */
    uint32_t first_stack;
    struct stack_image image;
    struct event_context context;
    struct thread_record thread;
    const struct profile_process *process;
    bool has_thread;
};

struct decoder *decoder_new(const struct profile *profile, struct code_table *code,
                            struct stack_table *stacks, struct folded_stacks *folded,
                            struct walker_options options) {
    struct decoder *decoder = g_new0(struct decoder, 1);
    decoder->profile = profile;
    decoder->reader = chunk_reader_new();
    decoder->walker = walker_new(code, stacks, options);
    decoder->unfolder = unfolder_new(folded, code, stacks);
    decoder->model = event_model_new();
    stack_image_init(&decoder->image, profile->control.stack_size);
    return decoder;
}

void decoder_free(struct decoder *decoder) {
    stack_image_deinit(&decoder->image);
    walker_free(decoder->walker);
    unfolder_free(decoder->unfolder);
    event_model_free(decoder->model);
    chunk_reader_free(decoder->reader);
    g_free(decoder);
}

void decoder_serve_folder(struct decoder *decoder, struct shortcut_list *shortcuts, uint32_t first_stack) {
    decoder->shortcuts = shortcuts;
    decoder->first_stack = first_stack;
}

struct walker *decoder_walker(struct decoder *decoder) {
    return decoder->walker;
}

static void end_span(const struct decoder *decoder, struct batch *batch) {
    size_t start =
        batch->spans->len ? g_array_index(batch->spans, struct event_span, batch->spans->len - 1).end : 0;
    struct event_span span = {decoder->thread.process, decoder->thread.thread, batch->count};
    if (batch->count > start) g_array_append_val(batch->spans, span);
}

static void start_thread(struct decoder *decoder, struct cursor *cursor, struct batch *batch) {
    end_span(decoder, batch);
    decoder->thread = thread_record_read(cursor, &decoder->context);
    decoder->process = profile_process(decoder->profile, decoder->thread.process);
    decoder->has_thread = true;
    stack_image_reset(&decoder->image);
}

static inline bool has_stack(const struct event *event) {
    switch (event->type) {
    case RECORD_ALLOCATE:
    case RECORD_REMAP_TO:
    case RECORD_OBJECT:
    case RECORD_OBJECT_BLOCK:
    case RECORD_WORK_QUEUED:
    case RECORD_WAIT_BEGUN:
        return true;
    case RECORD_MAP:
        return pages_have_stack(event->use);
    default:
        return event->use == PAGES_COUNTED && event->type != RECORD_COLLECTION;
    }
}

static inline bool has_known_use(const struct event *event) {
    return event->use <= PAGES_COUNTED || (event->type == RECORD_MAP && event->use <= PAGES_POOL) ||
           (event->type == RECORD_COLLECTION && event->use <= COLLECTION_CENSUS) ||
           (event->type == RECORD_OBJECT_BLOCK && event->use <= DENSITY_BITS_MAX);
}

static inline uint32_t find_stack(struct decoder *decoder, uint64_t ticks) {
    uint32_t stack = decoder->image.folded;
    if (stack)
        return decoder->shortcuts ? stack - decoder->first_stack
                                  : unfold(decoder->unfolder, stack, decoder->process, ticks);
    stack = walker_walk(decoder->walker, &decoder->image, decoder->process, ticks);
    if (decoder->shortcuts)
        shortcut_list_note(decoder->shortcuts, decoder->walker, stack, decoder->process, ticks);
    stack_image_settle(&decoder->image);
    return stack;
}

/* Returns how many events it read. */
static uint64_t decode(struct decoder *decoder, struct cursor *cursor, struct batch *batch) {
    uint64_t cut = decoder->profile->index.cut_ticks, read = 0;
    uint8_t last_type = decoder->profile->control.version == 1 ? FORMAT_1_LAST_RECORD_TYPE : UINT8_MAX;
    while (cursor_left(cursor)) {
        uint8_t type = cursor_u8(cursor);
        if (G_UNLIKELY(type == RECORD_THREAD)) {
            start_thread(decoder, cursor, batch);
        } else if (G_UNLIKELY(!decoder->has_thread || type < RECORD_THREAD || type > last_type)) {
            cursor_fail(cursor);
        } else if (type == RECORD_STACK) {
            stack_image_read_entries(&decoder->image, cursor);
        } else if (G_UNLIKELY(type == RECORD_CHAIN)) {
            stack_image_read_chain(&decoder->image, cursor);
        } else {
            struct event event = event_read(cursor, &decoder->context, type);
            if (G_UNLIKELY(!has_known_use(&event) || batch->count == BATCH_EVENTS_MAX)) cursor_fail(cursor);
            if (G_UNLIKELY(cursor->failed)) break;
            read++;
            if (G_UNLIKELY(event.ticks > cut || type >= RECORD_TYPE_END)) {
                stack_image_skip_event(&decoder->image);
                continue;
            }
            uint32_t stack = STACK_ROOT;
            if (has_stack(&event)) stack = find_stack(decoder, event.ticks);
            decoder->image.folded = 0;
            batch_add(batch, (struct decoded_event){event.ticks, event.address, event.size, stack, type,
                                                    (uint8_t)event.use});
        }
    }
    return read;
}

/* Returns how many events it read. */
static uint64_t decode_folded(struct decoder *decoder, struct cursor *cursor, struct batch *batch) {
    end_span(decoder, batch);
    decoder->has_thread = false;
    size_t first = batch->count;
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct event_span));
    struct batch stored = {batch->events, first, batch->capacity, spans, 0, 0};
    folded_events_read(decoder->model, cursor, &stored);
    batch->events = stored.events;
    batch->capacity = stored.capacity;
    for (size_t s = 0, i = first; s < spans->len; s++) {
        struct event_span span = g_array_index(spans, struct event_span, s);
        decoder->thread = (struct thread_record){span.process, span.thread, 0};
        const struct profile_process *process = profile_process(decoder->profile, span.process);
        for (; i < span.end; i++) {
            struct decoded_event event = batch->events[i];
            struct event fields = {.type = event.type, .use = event.use};
            if (event.ticks > decoder->profile->index.cut_ticks || event.type >= RECORD_TYPE_END) continue;
            if (event.type < RECORD_ALLOCATE || !has_known_use(&fields)) {
                cursor_fail(cursor);
                continue;
            }
            event.stack = has_stack(&fields) ? unfold(decoder->unfolder, event.stack, process, event.ticks)
                                             : STACK_ROOT;
            batch->events[batch->count++] = event;
        }
        end_span(decoder, batch);
    }
    return stored.count - first;
}

void decoder_run(struct decoder *decoder, const struct chunk *first, const struct chunk *end,
                 struct batch *out) {
    size_t capacity =
        MIN(first->header.events, first->header.raw_size / (first->is_folded ? 1 : EVENT_BYTES_MIN)) + 1;
    *out = (struct batch){.events = g_new(struct decoded_event, capacity),
                          .capacity = capacity,
                          .spans = g_array_new(FALSE, FALSE, sizeof(struct event_span))};
    decoder->has_thread = false;
    for (const struct chunk *chunk = first; chunk < end; chunk += chunk->copies) {
        struct cursor cursor;
        const struct chunk *loaded = chunk_load(decoder->reader, chunk, &cursor);
        uint64_t read = loaded ? (loaded->is_folded ? decode_folded : decode)(decoder, &cursor, out) : 0;
        if ((loaded && !cursor.failed) ||
            chunk->header.label.first_ticks >= decoder->profile->index.cut_ticks)
            continue;
        out->damaged_chunks++;
        out->lost_events += chunk->header.events > read ? chunk->header.events - read : 0;
        decoder->has_thread = false;
    }
    end_span(decoder, out);
}
