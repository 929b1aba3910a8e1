#include "symbolizer/jit/compact.h"

#include <unistd.h>
#include <zstd.h>

#include "base/files.h"
#include "symbolizer/jit/jitdump.h"

enum { LEVEL = 3, WINDOW_BYTES = 2 << 20, PIECE_BYTES = 128 << 10, UNUSED_BYTES_MAX = 64 << 20 };

static bool compress(ZSTD_CCtx *context, const void *data, size_t size, ZSTD_EndDirective how, int to) {
    g_autofree uint8_t *piece = g_malloc(PIECE_BYTES);
    for (ZSTD_inBuffer in = {data, size, 0};;) {
        ZSTD_outBuffer out = {piece, PIECE_BYTES, 0};
        size_t left = ZSTD_compressStream2(context, &out, &in, how);
        if (ZSTD_isError(left) || !write_all(to, piece, out.pos)) return false;
        if (how == ZSTD_e_end ? !left : in.pos == in.size) return true;
    }
}

bool jit_file_compact(int from, bool is_jitdump, int to) {
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    g_autofree uint8_t *window = g_malloc(WINDOW_BYTES);
    bool is_written = true;
    ssize_t count = 0;
    for (off_t offset = 0; is_written && (count = pread(from, window, WINDOW_BYTES, offset)) > 0;) {
        struct jitdump_trimmed trimmed =
            is_jitdump ? jitdump_trim(window, (size_t)count, offset == 0) : (struct jitdump_trimmed){0};
        /* From a record that is damaged, torn or very large, all is kept. */
        is_jitdump = trimmed.read > 0;
        if (!is_jitdump) trimmed = (struct jitdump_trimmed){(size_t)count, (size_t)count};
        is_written = compress(context, window, trimmed.kept, ZSTD_e_continue, to);
        offset += (off_t)trimmed.read;
    }
    is_written = is_written && !count && compress(context, NULL, 0, ZSTD_e_end, to);
    ZSTD_freeCCtx(context);
    return is_written;
}

struct source {
    struct jit_file file;
    ZSTD_DCtx *context;
    ZSTD_inBuffer in;
    off_t offset;
    bool has_ended;
    uint8_t buffer[PIECE_BYTES];
};

/* Returns how many bytes it has read, 0 at the end, or -1. */
static ssize_t read_piece(struct source *source, uint8_t piece[PIECE_BYTES]) {
    ZSTD_outBuffer out = {piece, PIECE_BYTES, 0};
    while (!out.pos && !source->has_ended) {
        ssize_t count = 1;
        if (source->in.pos == source->in.size) {
            count = pread(source->file.fd, source->file.is_compact ? source->buffer : piece, PIECE_BYTES,
                          source->offset);
            source->offset += MAX(count, 0);
            if (!source->file.is_compact || count < 0) return count;
            source->in = (ZSTD_inBuffer){source->buffer, (size_t)count, 0};
        }
        size_t left = ZSTD_decompressStream(source->context, &out, &source->in);
        if (ZSTD_isError(left) || (left && !count && !out.pos)) return -1;
        source->has_ended = !left;
    }
    return (ssize_t)out.pos;
}

bool jit_file_read(struct jit_file file, size_t (*take)(const uint8_t *data, size_t size, void *context),
                   void *context) {
    g_autofree struct source *source = g_new0(struct source, 1);
    source->file = file;
    source->context = ZSTD_createDCtx();
    g_autoptr(GByteArray) unused = g_byte_array_new();
    ssize_t count;
    do {
        guint size = unused->len;
        count = read_piece(source, g_byte_array_set_size(unused, size + PIECE_BYTES)->data + size);
        g_byte_array_set_size(unused, size + (guint)MAX(count, 0));
        if (count > 0) g_byte_array_remove_range(unused, 0, (guint)take(unused->data, unused->len, context));
    } while (count > 0 && unused->len < UNUSED_BYTES_MAX);
    ZSTD_freeDCtx(source->context);
    return count >= 0;
}

struct whole {
    GByteArray *bytes;
    size_t limit;
    bool is_too_large;
};

static size_t take_all(const uint8_t *data, size_t size, void *context) {
    struct whole *whole = context;
    if ((whole->is_too_large |= size > whole->limit - whole->bytes->len)) return 0;
    g_byte_array_append(whole->bytes, data, (guint)size);
    return size;
}

GBytes *jit_file_read_whole(struct jit_file file, size_t limit) {
    struct whole whole = {g_byte_array_new(), limit, false};
    if (jit_file_read(file, take_all, &whole) && !whole.is_too_large)
        return g_byte_array_free_to_bytes(whole.bytes);
    g_byte_array_unref(whole.bytes);
    return NULL;
}
