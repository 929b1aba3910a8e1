/* The collector's thread that folds stacks. */
#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "symbolizer/profile/growing_profile.h"
#include "symbolizer/symbolizer.h"
#include "symbolizer/unwind/folder.h"

enum { SEGMENTS_WAITING_MAX = 256, NICENESS = 10 };

struct waiting_segment {
    struct lane lane;
    struct segment *segment;
    uint64_t state;
};

struct folding {
    const struct run *run;
    bool keeps_raw;
    struct shortcuts *_Atomic shortcuts; /* or NULL */
    GThread *worker;

    GMutex lock; /* for the next six; it is never held for long */
    GCond changed;
    GByteArray *metadata;
    GQueue segments, backlogs;
    bool is_idle, has_ended;

    GMutex access; /* held while the rings or the folder are used */
    _Atomic bool is_stopped;

    /* The worker's own. */
    struct module_store *store;
    struct folder *folder; /* NULL until there is work */
    struct drain *drain, *raw_drain;
    struct chunk_file file;
    GQueue folded_backlogs; /* that a reader still holds */
    uint32_t own_metadata_drains;
    GHashTable *learnt; /* those chunks */
    uint8_t copy[SEGMENT_BYTES_MAX];
};

static bool begin_access(struct folding *folding) {
    g_mutex_lock(&folding->access);
    if (!folding->is_stopped) return true;
    g_mutex_unlock(&folding->access);
    return false;
}

static int write_chunk(struct chunk_header header, const void *data, void *context) {
    struct folding *folding = context;
    bool is_raw = header.kind == LANE_EVENTS;
    if (is_raw && folding->keeps_raw) return 0;
    if (!begin_access(folding)) return -ECANCELED;
    int error = drain_write_chunk(is_raw ? folding->raw_drain : folding->drain, folding->run, &folding->file,
                                  header, data);
    g_mutex_unlock(&folding->access);
    return error;
}

/* A process that finds its ring full drains it, and the collector may not have looked in time. */
static void learn_from_files(struct folding *folding) {
    struct chunk_index index;
    chunk_index_init_some(&index, folding->run->folder, SPARE_FILE_PREFIX);
    struct chunk_reader *reader = chunk_reader_new();
    g_autofree char *own = g_strdup_printf(SPARE_FILE_PREFIX "%x-", COLLECTOR_STREAM);
    for (guint i = 0; i < index.chunks->len; i++) {
        const struct chunk *chunk = &g_array_index(index.chunks, struct chunk, i);
        void *key = GSIZE_TO_POINTER(chunk->header.check);
        struct cursor records;
        if (strstr(chunk->path, own) || g_hash_table_contains(folding->learnt, key) ||
            !chunk_load(reader, chunk, &records))
            continue;
        g_hash_table_add(folding->learnt, key);
        folder_learn(folding->folder, records.at, cursor_left(&records));
    }
    chunk_reader_free(reader);
    chunk_index_deinit(&index);
}

static void learn(struct folding *folding) {
    g_mutex_lock(&folding->lock);
    g_autoptr(GByteArray) records = folding->metadata;
    folding->metadata = g_byte_array_new();
    g_mutex_unlock(&folding->lock);
    if (!begin_access(folding)) return;
    if (!folding->folder) folding->folder = folder_new(folding->run->control, folding->store);
    uint32_t drains = folding->run->control->own_metadata_drains;
    g_mutex_unlock(&folding->access);
    folder_learn(folding->folder, records->data, records->len);
    if (drains != folding->own_metadata_drains) learn_from_files(folding);
    folding->own_metadata_drains = drains;
}

static bool fold(struct folding *folding, struct chunk_header header, const uint8_t *data) {
    int error = folder_fold(folding->folder, header, data, write_chunk, folding);
    if (!begin_access(folding)) return false;
    folder_publish(folding->folder, folding->shortcuts);
    g_mutex_unlock(&folding->access);
    return !error;
}

static void fold_segment(struct folding *folding, const struct waiting_segment *waiting) {
    learn(folding);
    if (!begin_access(folding)) return;
    struct segment_view view;
    bool is_there = !folding->run->control->fullness && waiting->segment->state == waiting->state &&
                    segment_read(&waiting->lane, waiting->segment, folding->copy, &view) &&
                    view.state == waiting->state;
    g_mutex_unlock(&folding->access);
    if (!is_there || !fold(folding, chunk_header_for(&waiting->lane, &view), view.data) ||
        !begin_access(folding))
        return;
    segment_release(waiting->segment, &view);
    g_mutex_unlock(&folding->access);
}

static void fold_segments(struct folding *folding) {
    for (;;) {
        g_mutex_lock(&folding->lock);
        g_autofree struct waiting_segment *waiting = g_queue_pop_head(&folding->segments);
        g_mutex_unlock(&folding->lock);
        if (!waiting) return;
        fold_segment(folding, waiting);
    }
}

static void remove_backlogs(struct folding *folding) {
    if (!begin_access(folding)) return;
    while (folding->folded_backlogs.length &&
           chunk_file_remove(folding->run->folder, g_queue_peek_head(&folding->folded_backlogs)))
        g_free(g_queue_pop_head(&folding->folded_backlogs));
    g_mutex_unlock(&folding->access);
}

/* The segments come first, since each that waits too long adds to the backlog. */
static void fold_backlog(struct folding *folding, const char *path) {
    struct chunk_index index;
    chunk_index_init_file(&index, path);
    struct chunk_reader *reader = chunk_reader_new();
    bool is_folded = !index.damaged_bytes && index.chunks->len;
    for (guint i = 0; is_folded && i < index.chunks->len; i++) {
        const struct chunk *chunk = &g_array_index(index.chunks, struct chunk, i);
        struct cursor raw;
        fold_segments(folding);
        learn(folding);
        is_folded = !folding->is_stopped && !folding->run->control->fullness &&
                    chunk_load(reader, chunk, &raw) && fold(folding, chunk->header, raw.at);
    }
    chunk_reader_free(reader);
    chunk_index_deinit(&index);
    if (is_folded && !folding->keeps_raw) g_queue_push_tail(&folding->folded_backlogs, g_strdup(path));
    remove_backlogs(folding);
}

static void *work(void *data) {
    struct folding *folding = data;
    setpriority(PRIO_PROCESS, (id_t)syscall(SYS_gettid), NICENESS);
    g_mutex_lock(&folding->lock);
    while (!folding->has_ended) {
        if ((folding->is_idle = !folding->segments.length && !folding->backlogs.length)) {
            g_cond_broadcast(&folding->changed);
            g_cond_wait(&folding->changed, &folding->lock);
            continue;
        }
        g_autofree char *backlog = g_queue_pop_head(&folding->backlogs);
        g_mutex_unlock(&folding->lock);
        if (backlog) fold_backlog(folding, backlog);
        fold_segments(folding);
        g_mutex_lock(&folding->lock);
    }
    g_mutex_unlock(&folding->lock);
    return NULL;
}

static void folding_free(struct folding *folding) {
    g_clear_pointer(&folding->folder, folder_free);
    drain_free(folding->drain);
    drain_free(folding->raw_drain);
    g_queue_clear_full(&folding->folded_backlogs, g_free);
    g_hash_table_unref(folding->learnt);
    g_byte_array_unref(folding->metadata);
    g_free(folding);
}

struct folding *folding_new(const struct run *run, struct harvester *harvester) {
    struct folding *folding = g_new0(struct folding, 1);
    folding->run = run;
    folding->keeps_raw = run->control->keeps_raw;
    folding->is_idle = true;
    folding->metadata = g_byte_array_new();
    folding->learnt = g_hash_table_new(NULL, NULL);
    folding->store = harvester_store(harvester);
    folding->drain = drain_new(SEGMENT_BYTES_MAX, FOLDED_LEVEL);
    folding->raw_drain = drain_new(SEGMENT_BYTES_MAX, RAW_LEVEL);
    folding->file = (struct chunk_file){FOLDED_FILE_PREFIX, COLLECTOR_STREAM, 0};
    if (!folding->drain || !folding->raw_drain) g_clear_pointer(&folding, folding_free);
    return folding;
}

void folding_use_shortcuts(struct folding *folding, struct shortcuts *table) {
    if (!folding->keeps_raw && !folding->shortcuts) folding->shortcuts = table;
}

void folding_offer(struct folding *folding, const struct metadata *metadata) {
    if (!growing_profile_needs(metadata)) return;
    uint8_t bytes[METADATA_BYTES_MAX];
    g_mutex_lock(&folding->lock);
    g_byte_array_append(folding->metadata, bytes, (guint)(metadata_write(bytes, metadata) - bytes));
    g_mutex_unlock(&folding->lock);
}

/* A run that fills no segment costs no thread. Without one, all stays raw. */
static void add_work(struct folding *folding, GQueue *queue, void *work_item, guint most) {
    if (!folding->worker) folding->worker = g_thread_try_new("fold", work, folding, NULL);
    g_mutex_lock(&folding->lock);
    if (folding->worker && queue->length < most) {
        g_queue_push_tail(queue, g_steal_pointer(&work_item));
        folding->is_idle = false;
    }
    g_mutex_unlock(&folding->lock);
    g_cond_broadcast(&folding->changed);
    g_free(work_item);
}

void folding_take_segment(struct folding *folding, const struct lane *lane, struct segment *segment,
                          uint64_t state) {
    struct waiting_segment waiting = {*lane, segment, state};
    add_work(folding, &folding->segments, g_memdup2(&waiting, sizeof waiting), SEGMENTS_WAITING_MAX);
}

void folding_take_backlog(struct folding *folding, struct chunk_file file) {
    char path[PATH_MAX];
    add_work(folding, &folding->backlogs, g_strdup(chunk_file_path(folding->run, file, path)), G_MAXUINT);
}

bool folding_is_idle(struct folding *folding) {
    g_mutex_lock(&folding->lock);
    bool is_idle = folding->is_idle;
    g_mutex_unlock(&folding->lock);
    return is_idle;
}

bool folding_finish(struct folding *folding, uint64_t patience_ms) {
    gint64 deadline = g_get_monotonic_time() + (gint64)patience_ms * G_TIME_SPAN_MILLISECOND;
    g_mutex_lock(&folding->lock);
    while (!folding->is_idle && g_cond_wait_until(&folding->changed, &folding->lock, deadline)) {
    }
    bool is_idle = folding->is_idle;
    folding->has_ended = true;
    g_mutex_unlock(&folding->lock);
    g_cond_broadcast(&folding->changed);
    if (is_idle) remove_backlogs(folding);
    g_mutex_lock(&folding->access);
    folding->is_stopped = true;
    g_mutex_unlock(&folding->access);
    if (!is_idle) {
        g_thread_unref(folding->worker);
        return false;
    }
    if (folding->worker) g_thread_join(folding->worker);
    folding_free(folding);
    return true;
}
