/* A scan's file before its compression: a byte with the length of the header, the header, and the forest. */
#include <zstd.h>

#include "symbolizer/analysis/blame.h"
#include "symbolizer/analysis/charge.h"
#include "symbolizer/analysis/kept_paths.h"
#include "symbolizer/report/retainers.h"
#include "tests/fuzz/scratch.h"

static uint64_t write_frame(uint64_t offset, struct cursor raw) {
    size_t bound = ZSTD_compressBound(cursor_left(&raw));
    g_autofree void *frame = g_malloc(bound);
    size_t size = ZSTD_compress(frame, bound, raw.at, cursor_left(&raw), 1);
    scratch_write("scan-1-1", offset, frame, size);
    return offset + size;
}

static void show_paths(struct forest_reader *reader) {
    struct result *result = result_new();
    g_array_set_size(result->sites, 1);
    g_autoptr(GArray) steps = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct joined_step)), 1);
    for (struct scan_step step; forest_read(reader, &step);) {
        struct joined_step joined = {step.parent,     step.edge, step.type,        step.key % 2 ? NO_SITE : 0,
                                     step.key % 1000, step.kind, step.key % 7 == 0};
        g_array_append_val(steps, joined);
    }
    struct kept_paths *paths = kept_paths_new(result);
    kept_paths_add(paths, steps, reader->labels);
    kept_paths_finish(paths, NULL);
    g_array_unref(heavy_roots(result, 5));
    g_autoptr(KeptBy) kept = kept_by_find(result, frame_numbered(result, 0), METRIC_PEAK, 0);
    g_assert(!kept || (kept->steps->len && kept->bytes <= kept->of));
    result_free(result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *folder = scratch_reset();
    struct cursor input = cursor_over(data, size), header = cursor_part(&input, cursor_u8(&input));
    write_frame(write_frame(0, header), input);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) scans = scans_list(folder, warnings);
    g_assert(scans->len + warnings->len == 1);
    struct forest_reader reader = {0};
    if (scans->len && forest_reader_init(&reader, (struct scan *)scans->data)) show_paths(&reader);
    forest_reader_deinit(&reader);
    return 0;
}
