#include "symbolizer/profile/open.h"

#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/order.h"
#include "symbolizer/profile/process_tree.h"
#include "symbolizer/profile/runs.h"

enum { METADATA_MAX = 1 << 24, COLLECTOR_PATIENCE_MS = 20000, COLLECTOR_POLL_MS = 2 };

struct line_chunk {
    uint32_t process;
    guint chunk;
};

struct loading {
    struct profile *profile;
    GArray *metadata_records, *clock_points;
    GStringChunk *bytes;
    GArray *line_chunks;
    guint chunk; /* the one that is being read */
};

static void keep_metadata(const struct metadata *metadata, void *data) {
    struct loading *loading = data;
    if (metadata->kind == METADATA_CLOCK) {
        struct clock_point point = {metadata->ticks, metadata->clock.ns};
        /* Later times are still converted, at the rate of the whole run. */
        if (loading->clock_points->len < METADATA_MAX) g_array_append_val(loading->clock_points, point);
        return;
    }
    if (metadata->ticks > loading->profile->index.cut_ticks) return;
    if (metadata->kind == METADATA_CODE_LINES) {
        struct line_chunk found = {metadata->process, loading->chunk};
        GArray *all = loading->line_chunks;
        if (!all->len ||
            memcmp(&g_array_index(all, struct line_chunk, all->len - 1), &found, sizeof found) != 0)
            g_array_append_val(all, found);
        return;
    }
    if (loading->metadata_records->len == METADATA_MAX) {
        loading->profile->metadata_past_limit++;
        return;
    }
    struct metadata copy = *metadata;
    g_autofree char *text = g_strndup(metadata->text.data, MIN(metadata->text.size, METADATA_TEXT_MAX));
    if (metadata->kind == METADATA_PAGES || metadata->kind == METADATA_TOUCH) /* their bytes are no text */
        copy.text.data = g_string_chunk_insert_len(loading->profile->strings, metadata->text.data,
                                                   (gssize)metadata->text.size);
    else
        copy.text = metadata_string(g_string_chunk_insert_const(loading->profile->strings, text));
    struct metadata_bytes *id = &copy.place.build_id;
    if (metadata->kind == METADATA_PLACE && (id->size = MIN(id->size, BUILD_ID_MAX)))
        id->data = g_string_chunk_insert_len(loading->bytes, id->data, (gssize)id->size);
    g_array_append_val(loading->metadata_records, copy);
}

DEFINE_ORDER(by_time, struct metadata, ticks)

static void load_metadata(struct profile *profile) {
    g_autoptr(GArray) metadata_records = g_array_new(FALSE, FALSE, sizeof(struct metadata));
    g_autoptr(GStringChunk) bytes = g_string_chunk_new(4096);
    g_autoptr(GArray) line_chunks = g_array_new(FALSE, FALSE, sizeof(struct line_chunk));
    struct loading loading = {
        profile, metadata_records, g_array_new(FALSE, FALSE, sizeof(struct clock_point)),
        bytes,   line_chunks,      0};
    struct chunk_reader *reader = chunk_reader_new();
    for (guint i = 0; i < profile->index.chunks->len; i++) {
        const struct chunk *chunk = &g_array_index(profile->index.chunks, struct chunk, i);
        if (chunk->header.kind != LANE_METADATA || !chunk->copies) continue;
        struct cursor data;
        loading.chunk = i;
        if (metadata_records->len == METADATA_MAX)
            profile->metadata_past_limit++;
        else if (!chunk_load(reader, chunk, &data) ||
                 !metadata_read(data.at, cursor_left(&data), keep_metadata, &loading))
            profile->damaged_metadata_chunks += chunk->header.label.first_ticks < profile->index.cut_ticks;
    }
    chunk_reader_free(reader);
    g_array_sort(metadata_records, by_time);
    timebase_init(&profile->timebase, profile->control.origin, profile->control.use_counter,
                  loading.clock_points);
    process_tree_init(profile);
    process_tree_add(profile, (const struct metadata *)metadata_records->data, metadata_records->len);
    for (guint i = 0; i < line_chunks->len; i++) {
        struct line_chunk found = g_array_index(line_chunks, struct line_chunk, i);
        struct profile_process *process = profile_process(profile, found.process);
        GArray *all = process ? process->line_chunks : NULL;
        if (all && (!all->len || g_array_index(all, guint, all->len - 1) != found.chunk))
            g_array_append_val(all, found.chunk);
    }
}

/* A runtime has its process scanned before anything else tells that it exits. */
static void load_scans(struct profile *profile) {
    profile->scans = scans_list(profile->folder, profile->warnings);
    while (profile->scans->len &&
           g_array_index(profile->scans, struct scan, 0).stopped <= profile->index.digested_until)
        g_array_remove_index(profile->scans, 0);
    for (guint i = 0; i < profile->scans->len; i++) {
        const struct scan *scan = &g_array_index(profile->scans, struct scan, i);
        struct profile_process *process = scan->is_at_exit ? profile_process(profile, scan->process) : NULL;
        if (process && (!process->exit_began_at || process->exit_began_at > scan->began))
            process->exit_began_at = scan->began;
    }
}

struct profile *profile_open(const char *run_folder, GError **error) {
    struct run_control control;
    if (!run_control_read(run_folder, &control, error)) return NULL;
    struct profile *profile = g_new0(struct profile, 1);
    profile->folder = g_strdup(run_folder);
    profile->run_id = g_path_get_basename(run_folder);
    memcpy(&profile->control, &control, sizeof control);
    profile->warnings = g_ptr_array_new_with_free_func(g_free);
    profile->strings = g_string_chunk_new(1 << 16);
    chunk_index_init(&profile->index, run_folder, &control, profile->warnings);
    load_metadata(profile);
    load_scans(profile);
    return profile;
}

void profile_free(struct profile *profile) {
    if (!profile) return;
    g_array_unref(profile->scans);
    process_tree_free(profile);
    timebase_deinit(&profile->timebase);
    chunk_index_deinit(&profile->index);
    g_string_chunk_free(profile->strings);
    g_ptr_array_unref(profile->warnings);
    g_free(profile->run_id);
    g_free(profile->folder);
    g_free(profile);
}

/* One that has been stopped leaves an old sign of life. One that is finishing has withdrawn it. */
static bool collector_is_stopped(const char *run_folder) {
    struct run_control control;
    return run_control_read(run_folder, &control, NULL) && control.collector_beat_ns &&
           !run_has_collector(&control);
}

/* A collector holds a lock on the control file for as long as it works. */
void profile_await_collector(const char *run_folder) {
    g_autofree char *path = g_build_filename(run_folder, RUN_CONTROL_FILE, NULL);
    uint64_t size;
    int fd = open_regular(path, &size);
    if (fd < 0) return;
    if (flock(fd, LOCK_SH | LOCK_NB) && !run_is_recording(run_folder))
        for (int waited = 0; waited < COLLECTOR_PATIENCE_MS && flock(fd, LOCK_SH | LOCK_NB) &&
                             !collector_is_stopped(run_folder);
             waited += COLLECTOR_POLL_MS)
            g_usleep(COLLECTOR_POLL_MS * 1000UL);
    close(fd);
}
