/*
 * Makes room in a run that is recording. The files of chunks are sealed by renaming them, and then replaced
 * by one digest: a checkpoint for the older events, the metadata with its samples thinned, and the newer
 * events. Until the digest has its name, a reader finds all as it was. After that, it ignores what the digest
 * replaces.
 */
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/order.h"
#include "symbolizer/analysis/thinning.h"
#include "symbolizer/analysis/whole_run.h"
#include "symbolizer/profile/open.h"
#include "symbolizer/symbolizer.h"

#define SEALED_MARK ".sealed-"

enum { APPEND_PATIENCE_US = 20000, SETTLE_MS = 50, KEPT_PART = 4, DIGEST_LEVEL = 6 };

struct digest {
    const struct profile *profile;
    uint64_t until;
    GBytes *checkpoint;
    GHashTable *first_needed; /* sequences, by stream */
    struct drain *drain;
    int fd;
    bool has_failed;
};

/* Readers open files by name as they go, so they hold this lock shared. */
static int lock_folder(const char *folder) {
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(fd, LOCK_EX);
    return fd;
}

/* Returns the sealed files' sizes, by name. Writers open their file for each chunk, and so start a new one.
 */
static GHashTable *seal_files(const char *folder) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    int lock = lock_folder(folder);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (chunk_file_is_loose(name)) g_ptr_array_add(names, g_strdup(name));
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *old = names->pdata[i];
        names->pdata[i] = strstr(old, SEALED_MARK)
                              ? g_strdup(old)
                              : g_strdup_printf("%s" SEALED_MARK "%" G_GINT64_FORMAT, old, g_get_real_time());
        renameat(lock, old, lock, names->pdata[i]);
    }
    flock(lock, LOCK_UN);
    g_usleep(APPEND_PATIENCE_US);
    GHashTable *sizes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct stat status;
    for (guint i = 0; i < names->len; i++)
        if (!fstatat(lock, names->pdata[i], &status, 0))
            g_hash_table_insert(sizes, g_strdup(names->pdata[i]), GSIZE_TO_POINTER(status.st_size));
    close(lock);
    return sizes;
}

/* One that has grown since waits for the next digest. */
static bool replace_sealed(const char *folder, GHashTable *sizes) {
    int lock = lock_folder(folder);
    bool is_in_place = !renameat(lock, NEXT_DIGEST, lock, DIGEST_FILE);
    GHashTableIter each;
    g_hash_table_iter_init(&each, sizes);
    struct stat status;
    for (void *name, *size; is_in_place && g_hash_table_iter_next(&each, &name, &size);)
        if (!fstatat(lock, name, &status, 0) && (size_t)status.st_size == GPOINTER_TO_SIZE(size))
            unlinkat(lock, name, 0);
    close(lock);
    return is_in_place;
}

DEFINE_ORDER(by_time, struct chunk, header.label.first_ticks)

/* The newest quarter of the events keeps its detail, unless the program is waiting for room. */
static uint64_t choose_instant(const struct profile *profile) {
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct chunk));
    uint64_t bytes = 0, now_ns = timebase_ns(&profile->timebase, profile->index.cut_ticks);
    for (guint i = 0; i < profile->index.chunks->len; i++) {
        const struct chunk *chunk = &g_array_index(profile->index.chunks, struct chunk, i);
        if (chunk->header.kind != LANE_EVENTS || !chunk->copies || !chunk->path) continue;
        g_array_append_vals(events, chunk, 1);
        bytes += chunk->header.stored_size;
    }
    g_array_sort(events, by_time);
    uint64_t until = timebase_ticks(&profile->timebase, (now_ns + profile->control.origin.ns) / 2);
    for (uint64_t i = events->len, kept = 0; i-- > 0 && kept <= bytes / KEPT_PART;) {
        until = g_array_index(events, struct chunk, i).header.label.first_ticks;
        kept += g_array_index(events, struct chunk, i).header.stored_size;
    }
    until = MIN(profile->control.fullness ? UINT64_MAX : until,
                timebase_ticks(&profile->timebase, now_ns - (uint64_t)SETTLE_MS * NS_PER_MS));
    return MAX(until, MAX(profile->index.digested_until, profile->control.origin.ticks) + 1);
}

static void put(struct digest *digest, struct chunk_header header, const void *data, size_t size) {
    header.raw_size = (uint32_t)size;
    const struct chunk_header *packed = drain_pack(digest->drain, header, data);
    digest->has_failed |= !packed || !write_all(digest->fd, packed, sizeof *packed + packed->stored_size);
}

static bool is_replaced(const struct chunk *chunk) {
    for (const struct chunk *copy = chunk; copy < chunk + chunk->copies; copy++)
        if (copy->path && (strstr(copy->path, SEALED_MARK) || g_str_has_suffix(copy->path, "/" DIGEST_FILE)))
            return true;
    return false;
}

static bool is_needed(const struct digest *digest, const struct chunk *chunk) {
    void *first = g_hash_table_lookup(digest->first_needed, GUINT_TO_POINTER(chunk->header.stream));
    return chunk_is_collectors(chunk) ||
           (is_replaced(chunk) && chunk->header.kind != CHUNK_CHECKPOINT &&
            (chunk->header.kind != LANE_EVENTS || chunk->header.sequence >= GPOINTER_TO_SIZE(first)));
}

static void put_collectors(struct digest *digest, GByteArray *records, uint64_t *sequence) {
    put(digest,
        (struct chunk_header){.kind = LANE_METADATA, .stream = COLLECTOR_STREAM, .sequence = (*sequence)++},
        records->data, records->len);
    g_byte_array_set_size(records, 0);
}

struct merging {
    struct digest *digest;
    GByteArray *records;
    uint64_t sequence;
};

static void append(const struct metadata *metadata, void *records) {
    uint8_t bytes[METADATA_BYTES_MAX];
    g_byte_array_append(records, bytes, (guint)(metadata_write(bytes, metadata) - bytes));
}

/* The collector's chunks are many and small, so they are joined. */
static void merge(const struct metadata *metadata, void *context) {
    struct merging *merging = context;
    append(metadata, merging->records);
    if (merging->records->len > SEGMENT_BYTES_MAX - METADATA_BYTES_MAX)
        put_collectors(merging->digest, merging->records, &merging->sequence);
}

/* Returns how many of the collector's chunks of metadata the digest stands for. */
static uint64_t put_chunks(struct digest *digest) {
    const GArray *chunks = digest->profile->index.chunks;
    struct chunk_reader *reader = chunk_reader_new();
    struct thinning *thinning = thinning_new(digest->profile, digest->until);
    g_autoptr(GByteArray) merged = g_byte_array_new(), records = g_byte_array_new();
    struct merging merging = {digest, merged, 0};
    thinning_summarise(thinning, merge, &merging);
    uint64_t covered = digest->profile->index.digested_chunks;
    for (guint i = 0; i < chunks->len; i++) {
        const struct chunk *chunk = &g_array_index(chunks, struct chunk, i), *copy;
        struct cursor data;
        if (!chunk->copies || !is_needed(digest, chunk) || !(copy = chunk_load(reader, chunk, &data)))
            continue;
        struct chunk_header header = copy->header;
        if (copy->is_folded) header.kind = CHUNK_FOLDED_EVENTS;
        if (chunk_is_collectors(chunk)) {
            covered = MAX(covered, header.sequence + 1);
            thinning_filter(thinning, data, merge, &merging);
        } else if (header.kind == LANE_METADATA) {
            thinning_filter(thinning, data, append, g_byte_array_set_size(records, 0));
            put(digest, header, records->data, records->len);
        } else {
            put(digest, header, data.at, cursor_left(&data));
        }
    }
    if (merged->len) put_collectors(digest, merged, &merging.sequence);
    digest->has_failed |= merging.sequence > covered;
    thinning_free(thinning);
    chunk_reader_free(reader);
    return covered;
}

static bool write_digest(int fd, const void *context) {
    struct digest digest = *(const struct digest *)context;
    digest.fd = fd;
    struct chunk_header header = {.kind = CHUNK_CHECKPOINT,
                                  .events = (uint32_t)put_chunks(&digest),
                                  .label = {.first_ticks = digest.until}};
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(digest.checkpoint, &size);
    for (size_t at = 0; at < size; at += SEGMENT_BYTES_MAX, header.sequence++)
        put(&digest, header, bytes + at, MIN(size - at, SEGMENT_BYTES_MAX));
    return !digest.has_failed;
}

static bool make_digest(const struct profile *profile, GError **error) {
    if (profile->index.cut_ticks == UINT64_MAX) return fail(error, "the run has ended");
    g_autofree char *folder = g_build_filename(profile->folder, "../..", NULL);
    g_autofree char *path = g_build_filename(profile->folder, NEXT_DIGEST, NULL);
    g_autoptr(GHashTable) first_needed = g_hash_table_new(NULL, NULL);
    struct module_store *store = module_store_new(folder, NULL);
    struct digest digest = {
        .profile = profile, .until = choose_instant(profile), .first_needed = first_needed};
    g_autoptr(GBytes) checkpoint = digest.checkpoint =
        analysis_digest(profile, store, digest.until, first_needed, error);
    module_store_free(store);
    if (!checkpoint) return false;
    digest.drain = drain_new(SEGMENT_BYTES_MAX, DIGEST_LEVEL);
    bool is_written = digest.drain && file_replace(path, S_IRUSR | S_IWUSR, write_digest, &digest);
    drain_free(digest.drain);
    return is_written || fail(error, "cannot write %s: %s", path, g_strerror(errno));
}

bool symbolizer_digest(const char *run_folder, GError **error) {
    g_autoptr(GHashTable) sealed = seal_files(run_folder);
    struct profile *profile = profile_open(run_folder, error);
    bool is_made = profile && make_digest(profile, error);
    profile_free(profile);
    return is_made && (replace_sealed(run_folder, sealed) || fail(error, "cannot rename the digest"));
}
