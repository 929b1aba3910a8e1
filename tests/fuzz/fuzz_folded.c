/* A chunk of folded events. What was read must come back the same when it is written and read again. */
#include "symbolizer/unwind/folded_events.h"
#include "tests/fuzz/scratch.h"

static bool read_batch(const uint8_t *data, size_t size, struct batch *batch) {
    static struct event_model *model;
    if (!model) model = event_model_new();
    *batch = (struct batch){.events = g_new(struct decoded_event, 1),
                            .capacity = 1,
                            .spans = g_array_new(FALSE, FALSE, sizeof(struct event_span))};
    struct cursor chunk = cursor_over(data, size);
    folded_events_read(model, &chunk, batch);
    return !chunk.failed;
}

static void batch_release(struct batch *batch) {
    g_free(batch->events);
    g_array_unref(batch->spans);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct event_model *writer;
    if (!writer) writer = event_model_new();
    struct batch first, second;
    if (read_batch(data, size, &first)) {
        g_autoptr(GByteArray) bytes = g_byte_array_new();
        folded_events_write(writer, &first, 0, bytes);
        g_assert(read_batch(bytes->data, bytes->len, &second) && second.count == first.count);
        for (size_t i = 0; i < first.count; i++)
            g_assert(first.events[i].address == second.events[i].address &&
                     first.events[i].ticks == second.events[i].ticks);
        batch_release(&second);
    }
    batch_release(&first);
    return 0;
}
