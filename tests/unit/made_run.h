/* Writes a run by hand, record by record, into a temporary folder. Ticks are nanoseconds. */
#pragma once

#include <elf.h>
#include <glib/gstdio.h>

#include "common/chunk.h"
#include "common/events.h"
#include "symbolizer/profile/open.h"
#include "tests/unit/suite.h"

enum { MADE_STREAMS = 8, MADE_CHUNK_BYTES = 1 << 14, MADE_STACK_TOP = 0x7000000 };

struct made_stream {
    uint8_t bytes[MADE_CHUNK_BYTES], *at;
    struct event_context context;
    struct segment_label label;
    uint64_t sequence, sp;
    uint32_t events;
};

struct made_run {
    struct run run;
    struct run_control control;
    struct drain *drain;
    struct made_stream streams[MADE_STREAMS];
    uint8_t metadata[MADE_CHUNK_BYTES], *metadata_end;
};

static inline struct made_run *made_run_new(void) {
    struct made_run *made = g_new0(struct made_run, 1);
    g_autofree char *folder = g_dir_make_tmp("memtrack-XXXXXX", NULL);
    g_strlcpy(made->run.folder, folder, sizeof made->run.folder);
    made->run.control = &made->control;
    memcpy(made->control.magic, RUN_MAGIC, sizeof made->control.magic);
    made->control.version = PROFILE_FORMAT_VERSION;
    made->control.machine = EM_X86_64;
    made->control.origin = (struct clock_point){1, 1};
    made->drain = drain_new(MADE_CHUNK_BYTES, RAW_LEVEL);
    made->metadata_end = made->metadata;
    for (int i = 0; i < MADE_STREAMS; i++) made->streams[i].at = made->streams[i].bytes;
    return made;
}

static inline void made_run_free(struct made_run *made) {
    g_autoptr(GDir) entries = g_dir_open(made->run.folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(made->run.folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(made->run.folder);
    drain_free(made->drain);
    g_free(made);
}

static inline void made_metadata(struct made_run *made, struct metadata metadata) {
    made->metadata_end = metadata_write(made->metadata_end, &metadata);
}

/* Ends the stream's chunk. The next must open with a thread record. */
static inline void made_chunk(struct made_run *made, struct made_stream *stream) {
    if (stream->at == stream->bytes) return;
    struct lane lane = {.stream = (uint32_t)(stream - made->streams), .kind = LANE_EVENTS};
    struct segment_view view = {.state = stream->sequence++ << 2 | SEGMENT_SEALED,
                                .label = stream->label,
                                .size = (uint32_t)(stream->at - stream->bytes),
                                .events = stream->events,
                                .data = stream->bytes};
    ck_assert_int_eq(
        drain_write(made->drain, &made->run, &(struct chunk_file){CHUNK_FILE_PREFIX, 0, 0}, &lane, &view), 0);
    stream->at = stream->bytes;
    stream->events = 0;
}

static inline void made_thread(struct made_stream *stream, struct thread_record thread) {
    if (stream->at == stream->bytes) stream->label = (struct segment_label){thread.ticks, thread.process, 0};
    stream->at = thread_record_write(stream->at, &stream->context, thread);
    stream->sp = 0;
}

static inline void made_entry(struct made_stream *stream, enum entry_kind kind, uint64_t gap,
                              uint64_t value) {
    stream->at = stack_entry_write(stream->at, stack_entry(kind, gap, value));
}

/*
 * A stack record for code at `pc`, below a chain of `count` frame pointers. The return addresses are given
 * from the innermost, and 0 leaves one as it was.
 */
static inline void made_stack(struct made_stream *stream, uint64_t pc, const uint64_t *callers,
                              size_t count) {
    uint64_t sp = MADE_STACK_TOP - 16 * (count + 1);
    *stream->at++ = RECORD_STACK;
    if (!stream->sp) made_entry(stream, ENTRY_CONTROL, CONTROL_TOP, MADE_STACK_TOP);
    made_entry(stream, ENTRY_CONTROL, REGISTER_SP, (sp - stream->sp) & ENTRY_VALUE_MAX);
    made_entry(stream, ENTRY_CONTROL, REGISTER_FP, 1);
    made_entry(stream, ENTRY_CONTROL, REGISTER_PC, pc);
    for (size_t i = 0, gap = 0; i < count; i++) {
        if (callers[i]) {
            made_entry(stream, ENTRY_LINK, gap, 16);
            made_entry(stream, ENTRY_ADDRESS, 0, callers[i]);
        }
        gap = callers[i] ? 0 : gap + 2;
    }
    stream->at = stack_entry_write(stream->at, ENTRIES_END);
    stream->sp = sp;
}

static inline void made_event(struct made_stream *stream, struct event event) {
    stream->at = event_write(stream->at, &stream->context, &event);
    stream->events++;
}

/* Writes what is left, and opens the run. More events can follow, but no more metadata. */
static inline struct profile *made_run_open(struct made_run *made) {
    for (int i = 0; i < MADE_STREAMS; i++) made_chunk(made, &made->streams[i]);
    struct segment_view view = {.state = SEGMENT_SEALED,
                                .size = (uint32_t)(made->metadata_end - made->metadata),
                                .data = made->metadata};
    struct lane lane = {.kind = LANE_METADATA};
    if (view.size)
        ck_assert_int_eq(
            drain_write(made->drain, &made->run, &(struct chunk_file){CHUNK_FILE_PREFIX, 0, 0}, &lane, &view),
            0);
    made->metadata_end = made->metadata;
    g_autofree char *path = g_build_filename(made->run.folder, RUN_CONTROL_FILE, NULL);
    ck_assert(g_file_set_contents_full(path, (const char *)&made->control, sizeof made->control,
                                       G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    struct profile *profile = profile_open(made->run.folder, NULL);
    ck_assert_ptr_nonnull(profile);
    return profile;
}
