#include "symbolizer/profile/profile.h"

#include "base/matching.h"
#include "common/text.h"

struct profile_process *profile_process(const struct profile *profile, uint32_t id) {
    return g_hash_table_lookup(profile->process_by_id, GUINT_TO_POINTER(id));
}

struct profile_thread *profile_thread(const struct profile_process *process, uint32_t serial) {
    return g_hash_table_lookup(process->threads, GUINT_TO_POINTER(serial));
}

uint64_t profile_ns_since_start(const struct profile *profile, uint64_t ticks) {
    uint64_t ns = timebase_ns(&profile->timebase, ticks), origin = profile->control.origin.ns;
    return ns > origin ? ns - origin : 0;
}

const struct process_runtime *process_runtime(const struct profile_process *process, const char *name) {
    for (guint i = 0; name && i < process->runtimes->len; i++) {
        const struct process_runtime *runtime = &g_array_index(process->runtimes, struct process_runtime, i);
        const char *rest = text_after(runtime->name, name);
        if (rest && (!*rest || *rest == ' ')) return runtime;
    }
    return NULL;
}

bool process_has_file(const struct profile_process *process, const char *const *patterns) {
    for (guint r = 0; r < process->placements.ranges->len; r++) {
        const GArray *range = process->placements.ranges->pdata[r];
        for (guint i = 0; i < range->len; i++)
            if (matches_pattern(file_name_of(g_array_index(range, struct placement, i).path), patterns))
                return true;
    }
    return false;
}

GPtrArray *profile_region_names(const struct profile *profile) {
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < profile->regions->len; i++) {
        char *name = (char *)g_array_index(profile->regions, struct profile_region, i).name;
        if (g_hash_table_add(seen, name)) g_ptr_array_add(names, name);
    }
    return names;
}

struct line_reading {
    uint32_t process;
    void (*take)(const struct metadata *metadata, void *context);
    void *context;
};

static void take_if_lines(const struct metadata *metadata, void *data) {
    const struct line_reading *reading = data;
    if (metadata->kind == METADATA_CODE_LINES && metadata->process == reading->process)
        reading->take(metadata, reading->context);
}

void process_read_code_lines(const struct profile *profile, const struct profile_process *process,
                             void (*take)(const struct metadata *metadata, void *context), void *context) {
    if (!process->line_chunks->len) return;
    struct chunk_reader *reader = chunk_reader_new();
    for (guint i = 0; i < process->line_chunks->len; i++) {
        struct cursor records;
        if (chunk_load(reader,
                       &g_array_index(profile->index.chunks, struct chunk,
                                      g_array_index(process->line_chunks, guint, i)),
                       &records))
            metadata_read(records.at, cursor_left(&records), take_if_lines,
                          &(struct line_reading){process->id, take, context});
    }
    chunk_reader_free(reader);
}
