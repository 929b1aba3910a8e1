#include "symbolizer/elf/mini_debug.h"

#include <lzma.h>

/* `xz -9` needs 65 MiB to decode. */
enum { DECODER_MEMORY_MAX = 128 << 20, DECODED_SIZE_MAX = 256 << 20, BLOCK_SIZE = 64 << 10 };

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(lzma_stream, lzma_end)

static GBytes *decode_xz(GBytes *encoded) {
    g_auto(lzma_stream) stream = LZMA_STREAM_INIT;
    if (lzma_stream_decoder(&stream, DECODER_MEMORY_MAX, 0) != LZMA_OK) return NULL;
    stream.next_in = g_bytes_get_data(encoded, &stream.avail_in);
    g_autoptr(GByteArray) decoded = g_byte_array_new();
    lzma_ret status = LZMA_OK;
    while (status == LZMA_OK && stream.total_out < DECODED_SIZE_MAX) {
        g_byte_array_set_size(decoded, (guint)stream.total_out + BLOCK_SIZE);
        stream.next_out = decoded->data + stream.total_out;
        stream.avail_out = BLOCK_SIZE;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    if (status != LZMA_STREAM_END || !stream.total_out) return NULL;
    g_byte_array_set_size(decoded, (guint)stream.total_out);
    return g_byte_array_free_to_bytes(g_steal_pointer(&decoded));
}

struct elf_file *mini_debug_open(const struct elf_file *file) {
    g_autoptr(GBytes) encoded = elf_file_read(file, elf_file_section(file, ".gnu_debugdata"));
    g_autoptr(GBytes) image = encoded ? decode_xz(encoded) : NULL;
    if (!image) return NULL;
    g_autoptr(Source) source = source_of_bytes(image);
    return elf_file_parse(source);
}
