#include "symbolizer/profile/chunks.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/order.h"
#include "common/ring_file.h"
#include "symbolizer/profile/ring_snapshot.h"
#include "symbolizer/profile/runs.h"

enum {
    HEADER_BYTES = sizeof(struct chunk_header),
    SEARCH_BYTES = 1 << 16,
    HOLD_TRIES = 100,
    HOLD_RETRY_US = 1000
};

static GPtrArray *files_named(const char *folder, const char *prefix) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_prefix(name, prefix)) g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    return paths;
}

static bool header_at(int fd, uint64_t offset, struct chunk_header *out) {
    uint8_t bytes[HEADER_BYTES];
    ssize_t count = pread(fd, bytes, sizeof bytes, (off_t)offset);
    struct cursor cursor = cursor_over(bytes, count > 0 ? (size_t)count : 0);
    return chunk_header_read(&cursor, out);
}

/* Returns the offset of the next sound header, or `size`. */
static uint64_t search_header(int fd, uint64_t offset, uint64_t size) {
    g_autofree uint8_t *window = g_malloc(SEARCH_BYTES + HEADER_BYTES);
    for (; offset < size; offset += SEARCH_BYTES) {
        off_t data = lseek(fd, (off_t)offset, SEEK_DATA);
        if (data < 0 && errno == ENXIO) break;
        if (data > 0) offset = (uint64_t)data;
        ssize_t count = pread(fd, window, MIN(SEARCH_BYTES, size - offset) + HEADER_BYTES, (off_t)offset);
        if (count <= 0) break;
        const uint8_t *end = window + count;
        for (const uint8_t *at = window; (at = memmem(at, (size_t)(end - at), CHUNK_MAGIC, CHUNK_MAGIC_SIZE));
             at++) {
            struct cursor cursor = cursor_over(at, (size_t)(end - at));
            struct chunk_header header;
            if (chunk_header_read(&cursor, &header)) return MIN(size, offset + (uint64_t)(at - window));
        }
    }
    return size;
}

static void add_chunk(struct chunk_index *index, struct chunk chunk) {
    chunk.is_folded = chunk.header.kind == CHUNK_FOLDED_EVENTS;
    if (chunk.is_folded) chunk.header.kind = LANE_EVENTS;
    chunk.copies = 1;
    g_array_append_val(index->chunks, chunk);
}

static void index_file(struct chunk_index *index, const char *path, GPtrArray *warnings) {
    uint64_t size, offset = 0, last_frame = 0;
    int fd = open_regular(path, &size);
    if (fd < 0) {
        warn(warnings, "Cannot read %s: %s.", path, g_strerror(errno));
        return;
    }
    struct chunk chunk = {.path = g_string_chunk_insert(index->paths, path)};
    while (offset != size) {
        if (offset < size && header_at(fd, offset, &chunk.header)) {
            chunk.offset = last_frame = offset + HEADER_BYTES;
            add_chunk(index, chunk);
            offset = chunk.offset + chunk.header.stored_size;
            continue;
        }
        /* A frame that a kill cut short has the next chunk inside its stated length. */
        uint64_t next = search_header(fd, last_frame, size);
        if (next > offset) index->damaged_bytes += next - offset;
        offset = next;
        last_frame = next + 1;
    }
    close(fd);
}

/*
 * What was appended after a chunk that a kill cut short can happen to end just where that chunk would have.
 * The headers then look sound, and skip it. Finding it means reading every frame.
 */
static void index_hidden_chunks(struct chunk_index *index) {
    for (guint i = 0, count = index->chunks->len; i < count; i++) {
        struct chunk chunk = g_array_index(index->chunks, struct chunk, i);
        uint64_t size;
        int fd = chunk.path ? open_regular(chunk.path, &size) : -1;
        if (fd < 0) continue;
        uint64_t at = chunk.offset - HEADER_BYTES, end = MIN(size, chunk.offset + chunk.header.stored_size);
        while ((at = search_header(fd, at + 1, end)) < end && header_at(fd, at, &chunk.header)) {
            chunk.offset = at + HEADER_BYTES;
            add_chunk(index, chunk);
        }
        close(fd);
    }
}

#define COMPARE(a, b) \
    if ((a) != (b)) return ORDER(a, b)

static int compare_segments(const struct chunk *a, const struct chunk *b) {
    COMPARE(a->header.kind, b->header.kind);
    COMPARE(a->header.stream, b->header.stream);
    COMPARE(a->header.sequence, b->header.sequence);
    return 0;
}

static int compare_chunks(const void *left, const void *right) {
    const struct chunk *a = left, *b = right;
    int order = compare_segments(a, b);
    if (order) return order;
    COMPARE(b->is_folded, a->is_folded);
    COMPARE(b->header.raw_size, a->header.raw_size);
    /* A file's copy has a checksum. */
    return !a->path - !b->path;
}

/* The files that a digest replaces are still there if its writer was killed. */
static void apply_digest(struct chunk_index *index) {
    for (guint i = 0; i < index->chunks->len; i++) {
        const struct chunk_header *header = &g_array_index(index->chunks, struct chunk, i).header;
        if (header->kind != CHUNK_CHECKPOINT) continue;
        index->digested_until = header->label.first_ticks;
        index->digested_chunks = header->events;
    }
    for (guint i = index->chunks->len; index->digested_chunks && i-- > 0;) {
        const struct chunk *chunk = &g_array_index(index->chunks, struct chunk, i);
        if (chunk_is_collectors(chunk) && chunk->header.sequence < index->digested_chunks && chunk->path &&
            !g_str_has_suffix(chunk->path, "/" DIGEST_FILE))
            g_array_remove_index_fast(index->chunks, i);
    }
}

static void group_copies(struct chunk_index *index, const struct run_control *control) {
    apply_digest(index);
    g_array_sort(index->chunks, compare_chunks);
    struct chunk *first = NULL;
    uint64_t from_rings = 0;
    for (guint i = 0; i < index->chunks->len; i++) {
        struct chunk *chunk = &g_array_index(index->chunks, struct chunk, i);
        chunk->copies = 0;
        if (!first || compare_segments(first, chunk)) {
            bool same_lane = first && first->header.kind == chunk->header.kind &&
                             first->header.stream == chunk->header.stream;
            bool follows_digest =
                index->digested_until &&
                (chunk->header.kind == LANE_EVENTS
                     ? chunk->header.label.first_ticks <= index->digested_until
                     : chunk_is_collectors(chunk) && chunk->header.sequence == index->digested_chunks);
            if (chunk->header.kind < LANE_COUNT && chunk->header.label.first_ticks < index->cut_ticks &&
                !follows_digest)
                index->missing_chunks +=
                    chunk->header.sequence - (same_lane ? first->header.sequence + 1 : 0);
            from_rings += chunk->header.stream != COLLECTOR_STREAM;
            first = chunk;
        }
        first->copies++;
    }
    if (control->closed_chunks > from_rings && !index->digested_until)
        index->missing_chunks = MAX(index->missing_chunks, control->closed_chunks - from_rings);
}

static GHashTable *find_running(const char *run_folder, const GPtrArray *ring_files) {
    bool is_collected = run_is_collected(run_folder);
    GHashTable *running = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < ring_files->len; i++)
        ring_file_find_running(ring_files->pdata[i], is_collected, running);
    return running;
}

bool run_is_recording(const char *run_folder) {
    g_autoptr(GPtrArray) ring_files = files_named(run_folder, RING_FILE_PREFIX);
    g_autoptr(GHashTable) running = find_running(run_folder, ring_files);
    return g_hash_table_size(running) > 0;
}

static void init_empty(struct chunk_index *index) {
    *index = (struct chunk_index){.chunks = g_array_new(FALSE, FALSE, sizeof(struct chunk)),
                                  .paths = g_string_chunk_new(4096),
                                  .hold = -1};
}

static void index_files(struct chunk_index *index, const char *run_folder, const char *prefix,
                        GPtrArray *warnings) {
    g_autoptr(GPtrArray) files = files_named(run_folder, prefix);
    for (guint i = 0; i < files->len; i++) index_file(index, files->pdata[i], warnings);
}

void chunk_index_init_some(struct chunk_index *index, const char *run_folder, const char *prefix) {
    g_autoptr(GPtrArray) ignored = g_ptr_array_new_with_free_func(g_free);
    init_empty(index);
    index_files(index, run_folder, prefix, ignored);
}

void chunk_index_init_file(struct chunk_index *index, const char *path) {
    g_autoptr(GPtrArray) ignored = g_ptr_array_new_with_free_func(g_free);
    init_empty(index);
    index_file(index, path, ignored);
}

bool chunk_file_remove(const char *run_folder, const char *path) {
    int folder = open(run_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_removed = folder >= 0 && !flock(folder, LOCK_EX | LOCK_NB) && (!unlink(path) || errno == ENOENT);
    if (folder >= 0) close(folder);
    return is_removed;
}

/* A collector that was stopped just as it removed a file would keep a reader waiting. */
static int hold_files(const char *run_folder) {
    int folder = open(run_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int i = 0; i < HOLD_TRIES && flock(folder, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK; i++)
        g_usleep(HOLD_RETRY_US);
    return folder;
}

/* Rings are read before files: a segment leaves its ring only after it has reached a file. */
void chunk_index_init(struct chunk_index *index, const char *run_folder, const struct run_control *control,
                      GPtrArray *warnings) {
    g_autoptr(GPtrArray) ring_files = files_named(run_folder, RING_FILE_PREFIX);
    init_empty(index);
    index->hold = hold_files(run_folder);
    index->running = find_running(run_folder, ring_files);
    bool is_live = g_hash_table_size(index->running) > 0;
    index->cut_ticks = is_live ? clock_ticks(control->use_counter) : UINT64_MAX;
    for (guint i = 0; i < ring_files->len; i++) {
        const char *path = ring_files->pdata[i];
        uint32_t number = (uint32_t)g_ascii_strtoull(strrchr(path, '-') + 1, NULL, 10);
        if (!ring_file_snapshot(path, number, index->chunks)) {
            warn(warnings, "%s is damaged or cut short, so the last events of the run may be missing.", path);
            index->missing_chunks++;
        }
    }
    static const char *const prefixes[] = {CHUNK_FILE_PREFIX, SPARE_FILE_PREFIX, BACKLOG_FILE_PREFIX,
                                           FOLDED_FILE_PREFIX, DIGEST_FILE};
    for (size_t p = 0; p < G_N_ELEMENTS(prefixes); p++) index_files(index, run_folder, prefixes[p], warnings);
    if (is_live) index->damaged_bytes = 0;
    uint64_t missing_from_rings = index->missing_chunks;
    group_copies(index, control);
    if (index->missing_chunks == missing_from_rings) return;
    index_hidden_chunks(index);
    index->missing_chunks = missing_from_rings;
    group_copies(index, control);
}

void chunk_index_deinit(struct chunk_index *index) {
    for (guint i = 0; i < index->chunks->len; i++) {
        struct chunk *chunk = &g_array_index(index->chunks, struct chunk, i);
        if (!chunk->path) g_free(chunk->bytes);
    }
    g_array_unref(index->chunks);
    g_string_chunk_free(index->paths);
    g_clear_pointer(&index->running, g_hash_table_unref);
    if (index->hold >= 0) close(index->hold);
}

struct chunk_reader {
    ZSTD_DCtx *context;
    const char *path;
    int fd;
    uint8_t raw[SEGMENT_BYTES_MAX], stored[ZSTD_COMPRESSBOUND(SEGMENT_BYTES_MAX)];
};

struct chunk_reader *chunk_reader_new(void) {
    struct chunk_reader *reader = g_new(struct chunk_reader, 1);
    reader->context = ZSTD_createDCtx();
    reader->path = NULL;
    reader->fd = -1;
    return reader;
}

void chunk_reader_free(struct chunk_reader *reader) {
    if (reader->fd >= 0) close(reader->fd);
    ZSTD_freeDCtx(reader->context);
    g_free(reader);
}

static bool load_from_file(struct chunk_reader *reader, const struct chunk *chunk) {
    if (reader->path != chunk->path) {
        uint64_t size;
        if (reader->fd >= 0) close(reader->fd);
        reader->fd = open_regular(chunk->path, &size);
        reader->path = chunk->path;
    }
    size_t stored = chunk->header.stored_size, raw = chunk->header.raw_size;
    return pread(reader->fd, reader->stored, stored, (off_t)chunk->offset) == (ssize_t)stored &&
           ZSTD_decompressDCtx(reader->context, reader->raw, raw, reader->stored, stored) == raw;
}

const struct chunk *chunk_load(struct chunk_reader *reader, const struct chunk *chunk, struct cursor *out) {
    for (const struct chunk *copy = chunk; copy < chunk + chunk->copies; copy++) {
        if (copy->path && !load_from_file(reader, copy)) continue;
        *out = cursor_over(copy->path ? reader->raw : copy->bytes, copy->header.raw_size);
        return copy;
    }
    return NULL;
}

GBytes *chunk_index_checkpoint(const struct chunk_index *index) {
    GByteArray *bytes = g_byte_array_new();
    struct chunk_reader *reader = chunk_reader_new();
    for (guint i = 0; i < index->chunks->len; i++) {
        const struct chunk *chunk = &g_array_index(index->chunks, struct chunk, i);
        struct cursor piece;
        if (chunk->header.kind == CHUNK_CHECKPOINT && chunk_load(reader, chunk, &piece))
            g_byte_array_append(bytes, piece.at, (guint)cursor_left(&piece));
    }
    chunk_reader_free(reader);
    return g_byte_array_free_to_bytes(bytes);
}
