#include "tests/fuzz/run_script.h"

#include <elf.h>

#include "symbolizer/profile/open.h"
#include "symbolizer/report/report.h"
#include "tests/fuzz/scratch.h"

static const char *const file_names[FILE_COUNT] = {
    "runs/1/run",          "runs/1/chunks-0-0",  "runs/1/spare-0-0", "runs/1/rings-0",
    "runs/1/jit-1-0.dump", "runs/1/jit-1-0.map", "module",
};

static void append_chunk(const struct run *run, enum run_step step, uint8_t stream, uint16_t sequence,
                         const uint8_t *bytes, uint16_t size) {
    static struct drain *drain;
    if (!drain) drain = drain_new(UINT16_MAX, RAW_LEVEL);
    struct lane lane = {.stream = stream, .kind = step == RUN_METADATA ? LANE_METADATA : LANE_EVENTS};
    struct segment_view view = {
        .state = (uint64_t)sequence << 2 | SEGMENT_SEALED,
        .label = {.first_ticks = sequence, .first_process = 1, .links = step == RUN_MORE_EVENTS},
        .size = size,
        .events = size / 8,
        .data = bytes,
    };
    struct chunk_header header = chunk_header_for(&lane, &view);
    if (stream >= UINT8_MAX - 1)
        header.kind = stream == UINT8_MAX ? CHUNK_FOLDED_STACKS : CHUNK_FOLDED_EVENTS;
    drain_write_chunk(drain, run, &(struct chunk_file){CHUNK_FILE_PREFIX, 0, 0}, header, bytes);
}

static struct analysis_options options_from(uint8_t flags, uint16_t time, const char *thread) {
    return (struct analysis_options){
        .with_history = true,
        .with_resident = true,
        .memory = flags & 3,
        .pid = flags & 4 ? time : 0,
        .thread = thread,
        .from_ns = flags & 8 ? time : 0,
        .to_ns = flags & 16 ? time * 2 : 0,
        .all_frames = flags & 32,
        .walker = {.only_libunwind = flags & 64, .whole_stack_each_time = flags & 128},
    };
}

static void follow_script(struct cursor script, const struct run *run, struct analysis_options *options) {
    for (;;) {
        enum run_step step = cursor_u8(&script) % RUN_STEP_COUNT;
        uint8_t target = cursor_u8(&script);
        uint16_t number = cursor_u16(&script), size = cursor_u16(&script);
        if (script.failed) return;
        size = MIN(size, cursor_left(&script));
        const uint8_t *bytes = cursor_take(&script, size);
        if (step == RUN_WRITE)
            scratch_write(file_names[target % FILE_COUNT], number, bytes, size);
        else if (step == RUN_RESIZE)
            scratch_resize(file_names[target % FILE_COUNT], number);
        else if (step == RUN_OPTIONS)
            *options = options_from(target, number, memchr(bytes, 0, size) ? (const char *)bytes : NULL);
        else
            append_chunk(run, step, target, number, bytes, size);
    }
}

/* A stream without a write function fails at its first flush, and the writers would stop there. */
static ssize_t discard(void *cookie G_GNUC_UNUSED, const char *bytes G_GNUC_UNUSED, size_t size) {
    return (ssize_t)size;
}

void write_every_report(const struct result *result, enum metric metric) {
    FILE *out = fopencookie(NULL, "w", (cookie_io_functions_t){.write = discard});
    for (const struct report_format *format = report_formats; format->name; format++)
        format->write(result,
                      &(struct report_options){
                          .metric = metric, .may_switch = metric == METRIC_PEAK, .no_source = true},
                      out);
    report_warnings(result, out);
    g_assert(!ferror(out));
    fclose(out);
}

struct profile *run_script_open(struct cursor script, const char *folder, struct analysis_options *options) {
    struct run_control control = {.version = PROFILE_FORMAT_VERSION, .machine = EM_X86_64, .origin = {1, 1}};
    memcpy(control.magic, RUN_MAGIC, sizeof control.magic);
    scratch_write(file_names[FILE_CONTROL], 0, &control, sizeof control);
    struct run run = {.control = &control};
    g_snprintf(run.folder, sizeof run.folder, "%s/runs/1", folder);
    *options = options_from(0, 0, NULL);
    follow_script(script, &run, options);
    return profile_open(run.folder, NULL);
}
