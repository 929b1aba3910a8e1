#include "common/chunk.h"

#include <errno.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "common/files.h"
#include "common/hash.h"

enum { PARTS_MAX = 1 << 20 };

struct drain {
    size_t mapped_size, capacity;
    ZSTD_CCtx *context;
    struct chunk_header *output; /* followed by room for the frame */
};

static uint64_t header_check(const struct chunk_header *header) {
    return hash_bytes(header, offsetof(struct chunk_header, check));
}

struct chunk_header chunk_header_for(const struct lane *lane, const struct segment_view *view) {
    struct chunk_header header = {
        .kind = lane->kind,
        .stream = lane->stream,
        .events = view->events,
        .sequence = segment_sequence(view->state),
        .label = view->label,
        .raw_size = view->size,
    };
    memcpy(header.magic, CHUNK_MAGIC, sizeof header.magic);
    return header;
}

struct drain *drain_new(size_t segment_bytes_max, int level) {
    size_t context_size = (ZSTD_estimateCCtxSize(level) + 63) / 64 * 64;
    size_t size = 64 + context_size + sizeof(struct chunk_header) + ZSTD_compressBound(segment_bytes_max);
    uint8_t *memory = sys_map_private(size);
    if (!memory) return NULL;
    struct drain *drain = (struct drain *)memory;
    *drain = (struct drain){size, segment_bytes_max, ZSTD_initStaticCCtx(memory + 64, context_size),
                            (struct chunk_header *)(memory + 64 + context_size)};
    if (!drain->context) {
        drain_free(drain);
        return NULL;
    }
    ZSTD_CCtx_setParameter(drain->context, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(drain->context, ZSTD_c_checksumFlag, 1);
    return drain;
}

void drain_free(struct drain *drain) {
    if (drain) sys_unmap_private(drain, drain->mapped_size);
}

size_t drain_capacity(const struct drain *drain) { return drain->capacity; }

const char *chunk_file_path(const struct run *run, struct chunk_file file, char buffer[PATH_MAX]) {
    struct text path = run_path(run, file.prefix, buffer);
    text_add_number(&path, file.writer, 16);
    text_add(&path, "-");
    text_add_number(&path, file.part, 10);
    return buffer;
}

bool chunk_file_is_loose(const char *name) {
    return text_after(name, CHUNK_FILE_PREFIX) || text_after(name, SPARE_FILE_PREFIX) ||
           text_after(name, FOLDED_FILE_PREFIX) || text_after(name, BACKLOG_FILE_PREFIX);
}

const struct chunk_header *drain_pack(struct drain *drain, struct chunk_header label, const void *data) {
    struct chunk_header *header = drain->output;
    size_t stored =
        ZSTD_compress2(drain->context, header + 1, ZSTD_compressBound(drain->capacity), data, label.raw_size);
    if (ZSTD_isError(stored)) return NULL;
    *header = label;
    memcpy(header->magic, CHUNK_MAGIC, sizeof header->magic);
    header->stored_size = (uint32_t)stored;
    header->check = header_check(header);
    return header;
}

int drain_write_chunk(struct drain *drain, const struct run *run, struct chunk_file *file,
                      struct chunk_header label, const void *data) {
    const struct chunk_header *header = drain_pack(drain, label, data);
    if (!header) return -ENOMEM;
    char path[PATH_MAX];
    size_t size = sizeof *header + header->stored_size;
    int error;
    while ((error = file_append(chunk_file_path(run, *file, path), header, size)) == -EFBIG &&
           size <= sys_file_size_limit() && file->part < PARTS_MAX)
        file->part++;
    struct chunk_file spare = {SPARE_FILE_PREFIX, file->writer, file->part};
    if (!error && label.kind == LANE_METADATA) file_append(chunk_file_path(run, spare, path), header, size);
    return error;
}

int drain_write(struct drain *drain, const struct run *run, struct chunk_file *file, const struct lane *lane,
                const struct segment_view *view) {
    return drain_write_chunk(drain, run, file, chunk_header_for(lane, view), view->data);
}

bool chunk_header_read(struct cursor *cursor, struct chunk_header *out) {
    struct chunk_header header;
    if (!cursor_copy(cursor, sizeof header, &header) ||
        memcmp(header.magic, CHUNK_MAGIC, CHUNK_MAGIC_SIZE) != 0 || header.check != header_check(&header) ||
        header.kind >= CHUNK_KINDS || header.raw_size > SEGMENT_BYTES_MAX ||
        header.stored_size > ZSTD_compressBound(SEGMENT_BYTES_MAX))
        return false;
    *out = header;
    return true;
}
