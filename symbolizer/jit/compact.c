#include "symbolizer/jit/compact.h"

#include <unistd.h>
#include <zstd.h>

#include "base/files.h"
#include "symbolizer/jit/jitdump.h"

enum { LEVEL = 3, WINDOW_BYTES = 2 << 20, PIECE_BYTES = 128 << 10 };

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

GBytes *jit_file_expand(GBytes *compact, size_t limit) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    GByteArray *all = g_byte_array_new();
    ZSTD_inBuffer in = {g_bytes_get_data(compact, NULL), g_bytes_get_size(compact), 0};
    ZSTD_outBuffer out;
    size_t left;
    do {
        guint size = all->len;
        out = (ZSTD_outBuffer){g_byte_array_set_size(all, size + PIECE_BYTES)->data + size, PIECE_BYTES, 0};
        left = ZSTD_decompressStream(context, &out, &in);
        g_byte_array_set_size(all, size + (guint)out.pos);
    } while (left && !ZSTD_isError(left) && (in.pos < in.size || out.pos == out.size) && all->len < limit);
    ZSTD_freeDCtx(context);
    if (!left) return g_byte_array_free_to_bytes(all);
    g_byte_array_unref(all);
    return NULL;
}
