#include "symbolizer/elf/part.h"

#include <lzma.h>
#include <zstd.h>

#include "symbolizer/elf/elf_wrapper.h"

/* Real sections shrink about tenfold at most. This is deflate's limit, and keeps zstd bombs out too. */
enum { RATIO_MAX = 1032, RATIO_FREE_SIZE = 1 << 20 };

bool part_is_plausible(const struct part *part) {
    return part->source && source_holds(part->source, part->offset, part->encoded_size) && part->size &&
           part->encoded_size <= SOURCE_READ_MAX && part->size <= SOURCE_READ_MAX &&
           part->size <= part->encoded_size * RATIO_MAX + RATIO_FREE_SIZE;
}

static GBytes *decode_zstd(GBytes *encoded, size_t size) {
    g_autofree void *data = g_try_malloc(size);
    if (!data ||
        ZSTD_decompress(data, size, g_bytes_get_data(encoded, NULL), g_bytes_get_size(encoded)) != size)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

/* Only ELF sections come in this encoding, so libelf decodes it. */
static GBytes *decode_zlib(GBytes *encoded, size_t size) {
    Elf64_Chdr header = {.ch_type = ELFCOMPRESS_ZLIB, .ch_size = size, .ch_addralign = 1};
    GByteArray *joined = g_byte_array_append(g_byte_array_new(), (const uint8_t *)&header, sizeof header);
    g_byte_array_append(joined, g_bytes_get_data(encoded, NULL), (guint)g_bytes_get_size(encoded));
    struct loose_section section = {"", g_byte_array_free_to_bytes(joined), SHF_COMPRESSED};
    struct elf_wrapper *wrapper = elf_wrapper_new(EM_NONE, &section, 1);
    if (!wrapper) return NULL;

    Elf_Scn *scn = elf_getscn(wrapper->elf, 1);
    Elf_Data *data = elf_compress(scn, 0, 0) == 1 ? elf_getdata(scn, NULL) : NULL;
    if (!data) {
        elf_wrapper_free(wrapper);
        return NULL;
    }
    return g_bytes_new_with_free_func(data->d_buf, data->d_size, (GDestroyNotify)elf_wrapper_free, wrapper);
}

GBytes *part_load(const struct part *part) {
    if (!part_is_plausible(part)) return NULL;
    g_autoptr(GBytes) encoded = source_read_bytes(part->source, part->offset, part->encoded_size);
    if (!encoded) return NULL;
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    if (part->has_crc && lzma_crc32(g_bytes_get_data(encoded, NULL), part->encoded_size, 0) != part->crc)
        return NULL;
#endif
    switch (part->encoding) {
    case ENCODING_PLAIN:
        return g_steal_pointer(&encoded);
    case ENCODING_ZLIB:
        return decode_zlib(encoded, part->size);
    case ENCODING_ZSTD:
        return decode_zstd(encoded, part->size);
    }
    return NULL;
}
