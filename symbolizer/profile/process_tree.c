#include "symbolizer/profile/process_tree.h"

#include "base/error.h"
#include "base/order.h"

enum { NAMES_MAX = 64 };

/* What is known of a pid at the time of the metadata record being read. */
struct pid_state {
    struct profile_process *image;
    const struct metadata *launch; /* an exec or spawn whose program has not joined yet */
    GHashTable *threads_by_tid;
};

struct builder {
    struct profile *profile;
    GHashTable *pids;
    GArray *open_regions; /* indices into the profile's */
};

static void process_free(void *data) {
    struct profile_process *process = data;
    g_hash_table_unref(process->threads);
    placements_deinit(&process->placements);
    g_array_unref(process->jit_sources);
    g_array_unref(process->announced_code);
    g_string_free(process->perf_map, TRUE);
    g_array_unref(process->runtimes);
    g_array_unref(process->script_records);
    g_array_unref(process->line_chunks);
    g_array_unref(process->rss);
    g_array_unref(process->page_changes);
    g_array_unref(process->known_ranges);
    g_array_unref(process->faults);
    g_free(process);
}

/* The record that announced it can be lost. */
static struct profile_process *ensure_process(struct profile *profile, uint32_t id) {
    struct profile_process *process = profile_process(profile, id);
    if (process) return process;
    process = g_new0(struct profile_process, 1);
    process->id = id;
    process->index = profile->processes->len;
    process->command = UNKNOWN_COMMAND;
    process->threads = g_hash_table_new(NULL, NULL);
    placements_init(&process->placements);
    process->jit_sources = g_array_new(FALSE, FALSE, sizeof(struct jit_source));
    process->announced_code = g_array_new(FALSE, FALSE, sizeof(struct announced_code));
    process->perf_map = g_string_new(NULL);
    process->runtimes = g_array_new(FALSE, FALSE, sizeof(struct process_runtime));
    process->script_records = g_array_new(FALSE, FALSE, sizeof(struct metadata));
    process->line_chunks = g_array_new(FALSE, FALSE, sizeof(guint));
    process->rss = g_array_new(FALSE, FALSE, sizeof(struct rss_sample));
    process->page_changes = g_array_new(FALSE, FALSE, sizeof(struct page_changes));
    process->faults = g_array_new(FALSE, FALSE, sizeof(struct sampled_fault));
    process->known_ranges = g_array_new(FALSE, FALSE, sizeof(struct known_range));
    g_ptr_array_add(profile->processes, process);
    g_hash_table_insert(profile->process_by_id, GUINT_TO_POINTER(id), process);
    return process;
}

static struct profile_thread *ensure_thread(struct profile *profile, struct profile_process *process,
                                            uint32_t serial) {
    struct profile_thread *thread = profile_thread(process, serial);
    if (thread) return thread;
    thread = g_new(struct profile_thread, 1);
    *thread = (struct profile_thread){process, profile->threads->len, serial, 0, ""};
    g_ptr_array_add(profile->threads, thread);
    g_hash_table_insert(process->threads, GUINT_TO_POINTER(serial), thread);
    return thread;
}

static void pid_state_free(void *data) {
    g_hash_table_unref(((struct pid_state *)data)->threads_by_tid);
    g_free(data);
}

static struct pid_state *pid_state(struct builder *builder, uint64_t pid, uint64_t pid_namespace) {
    void *key = (void *)(pid_namespace << 32 | (uint32_t)pid);
    struct pid_state *state = g_hash_table_lookup(builder->pids, key);
    if (!state) {
        state = g_new0(struct pid_state, 1);
        state->threads_by_tid = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(builder->pids, key, state);
    }
    return state;
}

static void give_up_on_launch(struct builder *builder, struct pid_state *state) {
    const struct metadata *launch = g_steal_pointer(&state->launch);
    if (!launch) return;
    struct unfollowed child = {
        (uint32_t)launch->child.pid, launch->text.data,
        launch->child.obstacle < OBSTACLE_COUNT ? launch->child.obstacle : OBSTACLE_NONE};
    /* In a snapshot, or at the end of an attachment, it may just not have got that far. */
    if (child.obstacle ||
        (builder->profile->index.cut_ticks == UINT64_MAX && !builder->profile->control.attachment))
        g_array_append_val(builder->profile->unfollowed, child);
}

static void end_process(struct profile_process *process, enum process_end end, uint64_t ticks) {
    if (!process || process->end != END_UNSEEN) return;
    process->end = end;
    process->ended_at = MAX(process->ended_at, ticks);
}

static void start_process(struct builder *builder, struct profile_process *process,
                          const struct metadata *metadata) {
    process->pid = (uint32_t)metadata->start.pid;
    process->pid_namespace = (uint32_t)metadata->start.pid_namespace;
    process->parent_pid = (uint32_t)metadata->start.parent_pid;
    process->command = metadata->text.data;
    process->started_at = metadata->ticks;
    process->desk = metadata->start.desk;
    struct profile_process *parent = profile_process(builder->profile, (uint32_t)metadata->start.forked_from);
    if (metadata->start.forked_from && parent && parent->index < process->index) {
        process->forked_from = parent;
        process->object_sample_bytes = parent->object_sample_bytes;
        process->objects_lack_pages = parent->objects_lack_pages;
        process->forked_at = MIN(metadata->start.forked_at, metadata->ticks);
    }
    struct pid_state *state = pid_state(builder, process->pid, process->pid_namespace);
    /* A static program can exec a dynamic one, which then joins under the same pid. */
    if (metadata->start.forked_from || (state->launch && state->launch->child.obstacle))
        give_up_on_launch(builder, state);
    state->launch = NULL;
    state->image = process;
    g_hash_table_remove_all(state->threads_by_tid);
}

static void add_placement(struct profile *profile, struct profile_process *process,
                          const struct metadata *metadata) {
    struct placement placement = {metadata->ticks,
                                  metadata->place.start,
                                  metadata->place.end,
                                  metadata->place.file_offset,
                                  NULL,
                                  NULL,
                                  false};
    if (metadata->kind == METADATA_PLACE) {
        struct module_identity identity;
        module_identity_from_metadata(metadata, &identity);
        g_autoptr(GBytes) key = g_bytes_new(&identity, sizeof identity);
        GBytes *known = g_hash_table_lookup(profile->identities, key);
        if (!known) g_hash_table_add(profile->identities, known = g_bytes_ref(key));
        placement.path = metadata->text.data;
        placement.identity = identity.file_size ? g_bytes_get_data(known, NULL) : NULL;
        placement.is_memtrack = metadata->place.is_memtrack;
    }
    if (metadata->kind == METADATA_UNPLACE) process->unplaced_at = MAX(process->unplaced_at, metadata->ticks);
    placements_add(&process->placements, &placement);
}

static void read_thread_metadata(struct builder *builder, struct profile_process *process,
                                 const struct metadata *metadata) {
    GHashTable *by_tid = pid_state(builder, process->pid, process->pid_namespace)->threads_by_tid;
    void *tid = GUINT_TO_POINTER(metadata->thread.tid);
    struct profile_thread *thread = g_hash_table_lookup(by_tid, tid);
    if (metadata->kind == METADATA_THREAD) {
        thread = ensure_thread(builder->profile, process, (uint32_t)metadata->thread.serial);
        thread->tid = (uint32_t)metadata->thread.tid;
        g_hash_table_insert(by_tid, tid, thread);
        process->ended_at = MAX(process->ended_at, metadata->ticks);
    }
    if (thread) thread->name = metadata->text.data;
}

static void read_child_metadata(struct builder *builder, struct profile_process *writer,
                                const struct metadata *metadata) {
    struct pid_state *state = pid_state(builder, metadata->child.pid, metadata->child.pid_namespace);
    bool about_itself = writer && writer == state->image;
    if (metadata->kind == METADATA_GONE) {
        end_process(state->image, END_KILLED, metadata->ticks);
    } else if (metadata->kind == METADATA_EXEC) {
        give_up_on_launch(builder, state);
        state->launch = metadata;
        if (about_itself) end_process(writer, END_EXEC, metadata->ticks);
    } else {
        state->launch = NULL;
        if (about_itself && writer->end == END_EXEC) writer->end = END_UNSEEN;
    }
}

static void read_region_metadata(struct builder *builder, struct profile_process *process,
                                 const struct metadata *metadata) {
    enum { LOOK_BACK = 4096 };
    GArray *regions = builder->profile->regions, *open = builder->open_regions;
    if (metadata->kind == METADATA_REGION_BEGIN) {
        struct profile_region region = {metadata->text.data, process, metadata->ticks, UINT64_MAX};
        g_array_append_val(open, regions->len);
        g_array_append_val(regions, region);
        return;
    }
    for (guint i = open->len; i > 0 && i + LOOK_BACK > open->len; i--) {
        struct profile_region *region =
            &g_array_index(regions, struct profile_region, g_array_index(open, guint, i - 1));
        if (region->process != process || region->name != metadata->text.data) continue;
        region->end = metadata->ticks;
        g_array_remove_index(open, i - 1);
        return;
    }
    if (!process->forked_from)
        warn(builder->profile->warnings, "The region \"%s\" was ended but not begun.", metadata->text.data);
}

/* The text of metadata is interned. */
static void list_once(GPtrArray *names, const char *name) {
    if (names->len < NAMES_MAX && !g_ptr_array_find(names, name, NULL)) g_ptr_array_add(names, (char *)name);
}

static void add_runtime(struct profile_process *process, const struct metadata *metadata) {
    const struct placement *placement =
        placements_find(&process->placements, metadata->runtime.code, metadata->ticks, &(uint64_t){0});
    struct process_runtime runtime = {metadata->text.data, placement ? placement->identity : NULL};
    if (process->runtimes->len < NAMES_MAX) g_array_append_val(process->runtimes, runtime);
}

/* Returns whether it was one of the collector's records about memory. Those never announce a process. */
static bool read_memory_metadata(struct profile *profile, const struct metadata *metadata) {
    struct profile_process *process = profile_process(profile, metadata->process);
    switch (metadata->kind) {
    case METADATA_PAGE_FILE:
        g_hash_table_insert(profile->page_files, GUINT_TO_POINTER(metadata->page_file.number),
                            (char *)metadata->text.data);
        return true;
    case METADATA_RSS:
        if (process)
            g_array_append_vals(process->rss, (&(struct rss_sample){metadata->ticks, metadata->rss.bytes}),
                                1);
        return true;
    case METADATA_PAGES: {
        struct page_changes changes = {metadata->ticks, metadata->pages.total,
                                       (unsigned)metadata->pages.page_bits, metadata->text};
        if (process) g_array_append_val(process->page_changes, changes);
        return true;
    }
    case METADATA_TOUCH: {
        struct sampled_fault fault = {metadata->ticks, metadata->touch.address, (uint32_t)metadata->touch.tid,
                                      metadata->text};
        if (process) g_array_append_val(process->faults, fault);
        return true;
    }
    case METADATA_NO_PAGES:
        if (process) process->why_no_pages = metadata->text.data;
        return true;
    case METADATA_MEMORY_LIMIT:
        if (!process) return true;
        process->memory_limit = metadata->limit.bytes;
        process->went_with_a_kill = metadata->limit.has_killed;
        return true;
    default:
        return false;
    }
}

static void read_metadata(struct builder *builder, const struct metadata *metadata) {
    struct profile *profile = builder->profile;
    if (metadata->kind == METADATA_GONE || metadata->kind == METADATA_EXEC ||
        metadata->kind == METADATA_EXEC_FAILED) {
        read_child_metadata(builder, profile_process(profile, metadata->process), metadata);
        return;
    }
    if (read_memory_metadata(profile, metadata)) return;
    struct profile_process *process = ensure_process(profile, metadata->process);
    switch (metadata->kind) {
    case METADATA_PROCESS:
        start_process(builder, process, metadata);
        break;
    case METADATA_THREAD:
    case METADATA_THREAD_NAME:
        read_thread_metadata(builder, process, metadata);
        break;
    case METADATA_PLACE:
    case METADATA_UNPLACE:
        add_placement(profile, process, metadata);
        break;
    case METADATA_JIT_FILE: {
        struct jit_source source = {metadata->jit.kind ? JIT_FILE_JITDUMP : JIT_FILE_PERF_MAP,
                                    metadata->jit.serial,
                                    metadata->text.size ? metadata->text.data : NULL,
                                    metadata->jit.uid,
                                    metadata->jit.inode,
                                    metadata->jit.offset};
        g_array_append_val(process->jit_sources, source);
        break;
    }
    case METADATA_CODE: {
        struct announced_code code = {metadata->text.data, metadata->code.start, metadata->code.size,
                                      metadata->code.since_ns};
        g_array_append_val(process->announced_code, code);
        break;
    }
    case METADATA_PERF_MAP_LINE:
        g_string_append_c(g_string_append(process->perf_map, metadata->text.data), '\n');
        break;
    case METADATA_EXIT:
        end_process(process, END_EXIT, metadata->ticks);
        break;
    case METADATA_EXIT_BEGUN:
        if (process->exit_began_at) break;
        process->exit_began_at = metadata->ticks;
        process->exit_held_from = metadata->exit.held_from;
        break;
    case METADATA_FATAL_ERROR:
        process->fatal_error = metadata->text.data;
        break;
    case METADATA_OBJECTS:
        process->object_sample_bytes = metadata->objects.sample_bytes;
        process->objects_lack_pages = metadata->objects.lack_pages;
        break;
    case METADATA_RANGE: {
        struct known_range range = {(enum range_kind)metadata->range.kind, metadata->range.start,
                                    metadata->range.end};
        if (metadata->range.kind <= RANGE_STACK || metadata->range.kind == RANGE_OWN_NO_MORE)
            g_array_append_val(process->known_ranges, range);
        break;
    }
    case METADATA_REGION_BEGIN:
    case METADATA_REGION_END:
        read_region_metadata(builder, process, metadata);
        break;
    case METADATA_RUNTIME:
        list_once(profile->runtimes, metadata->text.data);
        add_runtime(process, metadata);
        break;
    case METADATA_SCRIPT:
    case METADATA_CODE_PLACES:
        g_array_append_val(process->script_records, *metadata);
        break;
    case METADATA_ALLOCATOR:
        list_once(profile->known_allocators, metadata->text.data);
        break;
    case METADATA_WARNING:
        warn(profile->warnings, "%s", metadata->text.data);
        break;
    default:
        break;
    }
}

DEFINE_ORDER(by_pid, struct unfollowed, pid)

void process_tree_init(struct profile *profile) {
    profile->processes = g_ptr_array_new_with_free_func(process_free);
    profile->process_by_id = g_hash_table_new(NULL, NULL);
    profile->threads = g_ptr_array_new_with_free_func(g_free);
    profile->unfollowed = g_array_new(FALSE, FALSE, sizeof(struct unfollowed));
    profile->identities =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    profile->regions = g_array_new(FALSE, FALSE, sizeof(struct profile_region));
    profile->runtimes = g_ptr_array_new();
    profile->known_allocators = g_ptr_array_new();
    profile->page_files = g_hash_table_new(NULL, NULL);
}

void process_tree_add(struct profile *profile, const struct metadata *metadata_records, size_t count) {
    g_autoptr(GHashTable) pids = g_hash_table_new_full(NULL, NULL, NULL, pid_state_free);
    g_autoptr(GArray) open_regions = g_array_new(FALSE, FALSE, sizeof(guint));
    struct builder builder = {profile, pids, open_regions};
    for (size_t i = 0; i < count; i++) {
        read_metadata(&builder, &metadata_records[i]);
        if (metadata_records[i].kind != METADATA_GONE && metadata_records[i].kind != METADATA_MEMORY_LIMIT)
            profile->last_metadata_ticks = metadata_records[i].ticks;
    }

    GHashTableIter each;
    g_hash_table_iter_init(&each, pids);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        struct pid_state *state = value;
        give_up_on_launch(&builder, state);
        if (state->image && profile->index.running &&
            g_hash_table_contains(profile->index.running, GUINT_TO_POINTER(state->image->id)))
            end_process(state->image, END_RUNNING, UINT64_MAX);
    }
    g_array_sort(profile->unfollowed, by_pid);
    for (guint i = 0; i < open_regions->len; i++) {
        struct profile_region *region =
            &g_array_index(profile->regions, struct profile_region, g_array_index(open_regions, guint, i));
        if (region->process->end != END_UNSEEN) region->end = region->process->ended_at;
    }
}

void process_tree_free(struct profile *profile) {
    g_ptr_array_unref(profile->processes);
    g_hash_table_unref(profile->process_by_id);
    g_ptr_array_unref(profile->threads);
    g_array_unref(profile->unfollowed);
    g_array_unref(profile->regions);
    g_ptr_array_unref(profile->runtimes);
    g_ptr_array_unref(profile->known_allocators);
    g_hash_table_unref(profile->page_files);
    g_hash_table_unref(profile->identities);
}
