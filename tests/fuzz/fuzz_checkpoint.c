/*
 * A damaged checkpoint whose checksum is right. The input is the u8 ticks at which it is saved, a few
 * changes, each a u16 offset from its end and a u8 value, and then a run's script.
 */
#include "symbolizer/analysis/checkpoint.h"
#include "symbolizer/profile/open.h"
#include "tests/fuzz/run_script.h"
#include "tests/fuzz/scratch.h"

static GBytes *change(GBytes *saved, struct cursor changes) {
    GByteArray *bytes = g_bytes_unref_to_array(saved);
    g_byte_array_set_size(bytes, bytes->len - sizeof(uint32_t));
    while (cursor_left(&changes)) {
        uint16_t offset = cursor_u16(&changes);
        uint8_t value = cursor_u8(&changes);
        if (offset) bytes->data[bytes->len - 1 - (offset - 1) % bytes->len] = value;
    }
    return checkpoint_end_saving(&(struct checkpoint){.out = bytes});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *folder = scratch_reset();
    struct cursor input = cursor_over(data, size);
    uint8_t ticks = cursor_u8(&input);
    struct cursor changes = cursor_part(&input, CHECKPOINT_CHANGE_BYTES);
    struct analysis_options options;
    struct profile *profile = input.failed ? NULL : run_script_open(input, folder, &options);
    if (!profile) return 0;
    options = (struct analysis_options){.with_history = true};
    struct module_store *store = module_store_new(folder, NULL);
    struct analysis *analysis = analysis_new(profile, store, &options, NULL);
    if (analysis) {
        analysis_advance(analysis, ticks);
        g_autoptr(GBytes) saved = change(analysis_save(analysis), changes);
        analysis_free(analysis);
        analysis = analysis_restore(profile, store, &options, saved, NULL);
    }
    if (analysis) {
        analysis_advance(analysis, UINT64_MAX);
        struct result *result = analysis_finish(analysis);
        write_every_report(result, METRIC_PEAK);
        result_free(result);
    }
    module_store_free(store);
    profile_free(profile);
    return 0;
}
