#include "symbolizer/unwind/folder.h"

#include "symbolizer/profile/growing_profile.h"
#include "symbolizer/unwind/decoder.h"
#include "symbolizer/unwind/folded_events.h"

/* With more, the tables start afresh. That bounds the memory for a program that keeps making code. */
enum { STACKS_KEPT = 3 << 19, PLACES_KEPT = 1 << 17 };

struct folder {
    struct profile *profile;
    struct module_store *store;
    struct walker_options options;
    struct code_table *code;
    struct stack_table *stacks;
    struct decoder *decoder;
    struct shortcut_list *shortcuts;
    struct event_model *model;
    struct stack_store stored;
    uint64_t stack_chunks;
    GByteArray *bytes;
};

static void open_tables(struct folder *folder) {
    folder->code = code_table_new_unnamed(folder->profile, folder->store);
    folder->stacks = stack_table_new();
    folder->decoder = decoder_new(folder->profile, folder->code, folder->stacks, NULL, folder->options);
    struct stack_store old = folder->stored;
    folder->stored =
        (struct stack_store){old.first_place + old.places, old.first_stack + old.stacks + 1, 0, 0};
    folder->shortcuts = shortcut_list_new();
    decoder_serve_folder(folder->decoder, folder->shortcuts, folder->stored.first_stack);
}

static void close_tables(struct folder *folder) {
    decoder_free(folder->decoder);
    shortcut_list_free(folder->shortcuts);
    stack_table_free(folder->stacks);
    code_table_free(folder->code);
}

struct folder *folder_new(const struct run_control *control, struct module_store *store) {
    struct folder *folder = g_new(struct folder, 1);
    *folder = (struct folder){
        .profile = growing_profile_new(control),
        .store = store,
        .options = {.mode = control->unwind, .sampled = control->sample_bytes, .is_early = true},
        .model = event_model_new(),
        .bytes = g_byte_array_new()};
    open_tables(folder);
    return folder;
}

void folder_free(struct folder *folder) {
    close_tables(folder);
    growing_profile_free(folder->profile);
    event_model_free(folder->model);
    g_byte_array_unref(folder->bytes);
    g_free(folder);
}

void folder_learn(struct folder *folder, const uint8_t *records, size_t size) {
    if (growing_profile_add(folder->profile, records, size))
        walker_forget_code(decoder_walker(folder->decoder));
}

void folder_publish(struct folder *folder, struct shortcuts *table) {
    shortcut_list_publish(folder->shortcuts, table, folder->stored.first_stack);
}

static int store_stacks(struct folder *folder, chunk_sink *sink, void *context) {
    for (;;) {
        struct stack_store next =
            folded_stacks_write(folder->stored, folder->code, folder->stacks, folder->bytes);
        if (!folder->bytes->len) return 0;
        struct chunk_header header = {.kind = CHUNK_FOLDED_STACKS,
                                      .stream = COLLECTOR_STREAM,
                                      .sequence = folder->stack_chunks,
                                      .raw_size = folder->bytes->len};
        int error = sink(header, folder->bytes->data, context);
        if (error) return error;
        folder->stored = next;
        folder->stack_chunks++;
    }
}

int folder_fold(struct folder *folder, struct chunk_header header, const uint8_t *data, chunk_sink *sink,
                void *context) {
    if (stack_table_count(folder->stacks) > STACKS_KEPT || code_table_count(folder->code) > PLACES_KEPT) {
        close_tables(folder);
        open_tables(folder);
    }
    struct chunk raw = {.header = header, .bytes = (uint8_t *)data, .copies = 1};
    struct batch batch;
    decoder_run(folder->decoder, &raw, &raw + 1, &batch);
    bool is_final = !walker_take_doubt(decoder_walker(folder->decoder)) && !batch.damaged_chunks &&
                    batch.count == header.events && folder->stored.first_stack < INT32_MAX &&
                    folder->stored.first_place < INT32_MAX;
    int error = is_final ? store_stacks(folder, sink, context) : 0;
    if (is_final && !error)
        folded_events_write(folder->model, &batch, folder->stored.first_stack, folder->bytes);
    batch_deinit(&batch);
    if (!is_final || error) folder_publish(folder, NULL);
    if (error) return error;
    if (!is_final || folder->bytes->len > SEGMENT_BYTES_MAX) return sink(header, data, context);
    header.kind = CHUNK_FOLDED_EVENTS;
    header.raw_size = folder->bytes->len;
    return sink(header, folder->bytes->data, context);
}
