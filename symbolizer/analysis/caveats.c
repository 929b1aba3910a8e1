#include "symbolizer/analysis/caveats.h"

#include <inttypes.h>

#include "base/error.h"
#include "symbolizer/runtimes/classify.h"

enum { UNFOLLOWED_LISTED = 20 };

const char *loss_reason(const struct run_control *control) {
    int error = (int)control->loss_errno;
    return error == -SYS_REFUSED ? SYS_REFUSED_TEXT : error == ENOENT ? RUN_HIDDEN_TEXT : g_strerror(error);
}

static void count_losses(struct result *result, const struct run_control *control) {
    static const char *const causes[] = {
        [LOSS_NO_RING] = "a thread could not get a ring",
        [LOSS_RING_FULL] = "the profile could not be written",
        [LOSS_NESTED] = "signal handlers that allocate interrupted each other too deeply",
        [LOSS_METADATA] = "the profile could not be written",
        [LOSS_AFTER_END] = "an exit handler ran after the profile had been closed",
        [LOSS_SAMPLE] = "there was no memory to remember sampled blocks",
    };
    for (int cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        uint64_t count = control->lost[cause];
        if (!count) continue;
        bool has_errno = loss_has_errno(cause) && control->loss_errno;
        warn(result->warnings, "%" PRIu64 " %s lost, because %s%s%s. %s", count,
             cause == LOSS_METADATA ? "records of processes and modules were" : "events were", causes[cause],
             has_errno ? ": " : "", has_errno ? loss_reason(control) : "",
             cause == LOSS_METADATA ? "Some stacks may be cut or unnamed."
                                    : "A block whose free was lost shows as leaked.");
        result->quality.events_lost += count;
    }
}

static void count_damage(struct result *result, const struct profile *profile,
                         const struct replay_summary *summary) {
    const struct chunk_index *index = &profile->index;
    if (summary->damaged_chunks)
        warn(result->warnings,
             "The profile is damaged: %" PRIu64 " chunks with %" PRIu64 " events could not be read.",
             summary->damaged_chunks, summary->lost_events);
    if (index->missing_chunks)
        warn(result->warnings,
             "The profile is damaged or cut short: %" PRIu64
             " chunks are missing, and each counts as one lost event.",
             index->missing_chunks);
    else if (index->damaged_bytes)
        warn(result->warnings, "The profile is damaged: %" PRIu64 " bytes of it were skipped.",
             index->damaged_bytes);
    if (profile->damaged_metadata_chunks)
        warn(result->warnings,
             "The profile is damaged: %" PRIu64
             " chunks of records of processes and modules could not be read.",
             profile->damaged_metadata_chunks);
    if (profile->metadata_past_limit)
        warn(result->warnings,
             "The run has more than 16 million records of processes and modules. At least %" PRIu64
             " were left out, so some stacks may be cut or unnamed.",
             profile->metadata_past_limit);
    if (summary->too_many_streams)
        warn(result->warnings,
             "The run has too many threads at once to be read in bounded memory. Only its start is shown.");
    result->quality.events_lost += summary->lost_events + index->missing_chunks + summary->too_many_streams +
                                   profile->metadata_past_limit + profile->damaged_metadata_chunks;
}

static void list_unfollowed(struct result *result, const GArray *unfollowed) {
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) firsts = g_ptr_array_new(), keys = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < unfollowed->len; i++) {
        struct unfollowed *child = &g_array_index(unfollowed, struct unfollowed, i);
        char *key = g_strdup_printf("%d %s", child->obstacle, child->path);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key));
        if (!count) {
            g_ptr_array_add(firsts, child);
            g_ptr_array_add(keys, g_strdup(key));
        }
        g_hash_table_insert(counts, key, GUINT_TO_POINTER(count + 1));
    }
    for (guint i = 0; i < MIN(firsts->len, UNFOLLOWED_LISTED); i++) {
        const struct unfollowed *child = firsts->pdata[i];
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, keys->pdata[i]));
        g_autofree char *which = count > 1    ? g_strdup_printf(" (%u times)", count)
                                 : child->pid ? g_strdup_printf(" (pid %u)", child->pid)
                                              : g_strdup("");
        warn(result->omissions, "%s%s could not be followed, because %s.", child->path, which,
             exec_obstacle_reason(child->obstacle));
    }
    if (firsts->len > UNFOLLOWED_LISTED)
        warn(result->omissions, "%u more programs could not be followed.", firsts->len - UNFOLLOWED_LISTED);
}

void caveats_of_recording(struct result *result, const struct profile *profile,
                          const struct replay_summary *summary) {
    for (guint i = 0; i < profile->warnings->len; i++)
        warn(result->omissions, "%s", (char *)profile->warnings->pdata[i]);
    count_losses(result, &profile->control);
    count_damage(result, profile, summary);
    list_unfollowed(result, profile->unfollowed);
    if (profile->index.cut_ticks != UINT64_MAX)
        warn(result->warnings,
             "The program is still running. This is a snapshot, and what is live now counts as leaked.");
    if (profile->control.max_size && profile->control.loss_errno == EDQUOT)
        warn(result->warnings,
             "MEMTRACK_MAX_SIZE was too small for this program's live blocks, stacks and code. Raise it, or "
             "sample.");
    if (result->is_attached) {
        g_autoptr(GDateTime) began =
            g_date_time_new_from_unix_utc((gint64)(result->started_wall_ns / NS_PER_SECOND));
        g_autofree char *time = g_date_time_format(began, "%F %T UTC");
        warn(result->warnings,
             "memtrack attached at %s. What was allocated before that shows only as resident memory.", time);
    }
    if (result->sample_bytes)
        warn(result->warnings,
             "Heap figures are an estimate, from one sample in %" PRIu64
             " bytes. Temporary allocations are not counted.",
             result->sample_bytes);
    if (profile->control.unwind == UNWIND_NONE)
        warn(result->warnings, "No stacks were recorded, as MEMTRACK_UNWIND was none.");
}

void caveats_of_stacks(struct result *result, const struct stack_table *stacks) {
    enum { HAS_GAP = 0x80 };
    const struct stack_node *nodes = stack_table_nodes(stacks);
    g_autofree uint8_t *flaws =
        g_new0(uint8_t, stack_table_count(stacks)); /* the cause plus one, and HAS_GAP */
    for (uint32_t id = 1; id < stack_table_count(stacks); id++) {
        uint32_t location = nodes[id].location;
        flaws[id] = flaws[nodes[id].parent];
        if (location == MARKER_GAP) flaws[id] |= HAS_GAP;
        /* Queued work joins two stacks, and both can be cut. */
        if (location > MARKER_GAP) flaws[id] = (flaws[id] & HAS_GAP) | (location - MARKER_GAP);
    }
    struct quality *quality = &result->quality;
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        uint64_t count = site->node == STACK_ROOT ? 0 : site->value[METRIC_ALLOCATIONS];
        unsigned cause = flaws[site->node] & ~HAS_GAP;
        bool has_gap = flaws[site->node] & HAS_GAP;
        *(cause     ? &quality->stacks_truncated
          : has_gap ? &quality->stacks_with_gaps
                    : &quality->stacks_complete) += count;
        if (cause) result->truncated_by[cause - 1] += count;
    }

    /* A JIT compiler spoils a stack now and then. The summary counts those, but a user can do nothing about
     * them. */
    uint64_t stray = quality->stacks_complete / 1000;
    for (int cause = 0; cause < TRUNCATION_CAUSES; cause++) {
        enum stack_marker marker = TRUNCATED_STACK_SIZE + cause;
        if (result->truncated_by[cause] > (marker == TRUNCATED_DEOPTIMIZER ? stray : 0))
            warn(result->warnings, "%" PRIu64 " stacks are cut and start with [truncated], because %s.",
                 result->truncated_by[cause], truncation_reason(marker));
    }
    if (quality->stacks_with_gaps > stray)
        warn(result->warnings,
             "%" PRIu64
             " stacks may lack frames where they show [gap]: frame-pointer chains look broken there.",
             quality->stacks_with_gaps);
}

/* By its file's name, or by the functions through which it takes pages from the kernel. */
static const char *allocator_of(const struct frame *frame) {
    static const struct {
        const char *part, *allocator;
    } signs[] = {
        {"je_pages_map", "jemalloc"},         {"je_extent_alloc_mmap", "jemalloc"},
        {"mi_segment_alloc", "mimalloc"},     {"mi_malloc_generic", "mimalloc"},
        {"TCMalloc_SystemAlloc", "tcmalloc"}, {"tcmalloc::", "tcmalloc"},
    };
    if (runtime_sees_allocator_in(frame->module)) return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (strstr(frame->name, signs[i].part) || strstr(frame->module, signs[i].allocator))
            return signs[i].allocator;
    return NULL;
}

/* The preload names a library as it was loaded, which can lack the last numbers of its file's name. */
static bool preload_knew_of(const struct profile *profile, const char *module) {
    for (guint i = 0; i < profile->known_allocators->len; i++) {
        const char *name = profile->known_allocators->pdata[i];
        size_t length = strlen(name);
        if (!strncmp(module, name, length) && (!module[length] || module[length] == '.')) return true;
    }
    return false;
}

/* The preload misses one whose file has too few symbols. */
void caveats_of_allocators(struct result *result, const struct profile *profile) {
    enum { FRAMES_SEARCHED = 12 };
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        uint32_t id = site->memory == MEMORY_MAPPED ? site->node : 0;
        for (int depth = 0; id && depth < FRAMES_SEARCHED; depth++) {
            const struct call_node *node = &g_array_index(result->nodes, struct call_node, id);
            const struct frame *frame = &g_array_index(result->frames, struct frame, node->frame);
            /* A tcmalloc whose blocks are seen still makes libunwind map pages, for its own stack traces. */
            if (frame->module && strstr(frame->module, "libunwind")) break;
            const char *allocator = frame->module ? allocator_of(frame) : NULL;
            id = allocator ? 0 : node->parent;
            if (allocator && !preload_knew_of(profile, frame->module))
                warn(result->omissions,
                     "The blocks of the %s in %s are not seen, for lack of symbols. Its pages show as mapped "
                     "memory, "
                     "and `resident` has those that are in use.",
                     allocator, frame->module);
        }
    }
}
