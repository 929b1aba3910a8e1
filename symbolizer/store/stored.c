#include "symbolizer/store/stored.h"

#include <errno.h>
#include <lzma.h>
#include <msgpack.h>
#include <unistd.h>
#include <zstd.h>

#include "base/files.h"
#include "common/cursor.h"
#include "common/sys.h"

#define MAGIC "MTMODULE"

enum {
    VERSION = 1,
    MAGIC_SIZE = sizeof MAGIC - 1,
    TRAILER_SIZE = 8,
    TABLE_SIZE_MAX = 1 << 20,
    BLOCK_SIZE = 128 << 10,
    ZSTD_LEVEL = 1,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_CCtx, ZSTD_freeCCtx)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(msgpack_sbuffer, msgpack_sbuffer_destroy)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(msgpack_unpacked, msgpack_unpacked_destroy)

struct output {
    int fd;
    uint64_t size, limit;
    uint32_t crc;
};

static bool put(struct output *out, const void *data, size_t size) {
    if (size > out->limit - out->size || !write_all(out->fd, data, size)) return false;
    out->size += size;
    out->crc = lzma_crc32(data, size, out->crc);
    return true;
}

static bool put_compressed(struct output *out, ZSTD_CCtx *zstd, const void *data, size_t size, bool last) {
    uint8_t block[32 << 10];
    ZSTD_inBuffer input = {data, size, 0};
    size_t pending;
    do {
        ZSTD_outBuffer output = {block, sizeof block, 0};
        pending = ZSTD_compressStream2(zstd, &output, &input, last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(pending) || !put(out, block, output.pos)) return false;
    } while (last ? pending : input.pos < input.size);
    return true;
}

static bool put_part(struct output *out, ZSTD_CCtx *zstd, const struct part *part, struct part *written) {
    bool compress = part->encoding == ENCODING_PLAIN;
    g_autofree void *block = g_malloc(BLOCK_SIZE);
    uint64_t start = out->size;
    out->crc = 0;
    if (compress) ZSTD_CCtx_setPledgedSrcSize(zstd, part->size);
    for (uint64_t done = 0; done < part->encoded_size;) {
        size_t size = MIN(BLOCK_SIZE, part->encoded_size - done);
        if (!source_read(part->source, part->offset + done, size, block)) return false;
        done += size;
        bool last = done == part->encoded_size;
        if (!(compress ? put_compressed(out, zstd, block, size, last) : put(out, block, size))) return false;
    }
    *written = *part;
    written->offset = start;
    written->encoded_size = out->size - start;
    written->encoding = compress ? ENCODING_ZSTD : part->encoding;
    written->crc = out->crc;
    return true;
}

static void pack_key(msgpack_packer *packer, const char *key) {
    msgpack_pack_str_with_body(packer, key, strlen(key));
}

static void pack_number(msgpack_packer *packer, const char *key, uint64_t value) {
    pack_key(packer, key);
    msgpack_pack_uint64(packer, value);
}

static void pack_bytes(msgpack_packer *packer, const char *key, const void *data, size_t size) {
    pack_key(packer, key);
    msgpack_pack_bin_with_body(packer, data, size);
}

static const msgpack_object *member(const msgpack_object *map, const char *key, msgpack_object_type type) {
    if (map->type != MSGPACK_OBJECT_MAP) return NULL;
    for (size_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object_kv *pair = &map->via.map.ptr[i];
        if (pair->key.type == MSGPACK_OBJECT_STR && pair->key.via.str.size == strlen(key) &&
            !memcmp(pair->key.via.str.ptr, key, strlen(key)))
            return pair->val.type == type ? &pair->val : NULL;
    }
    return NULL;
}

static uint64_t number(const msgpack_object *map, const char *key) {
    const msgpack_object *value = member(map, key, MSGPACK_OBJECT_POSITIVE_INTEGER);
    return value ? value->via.u64 : 0;
}

static char *string(const msgpack_object *map, const char *key) {
    const msgpack_object *value = member(map, key, MSGPACK_OBJECT_BIN);
    return value && value->via.bin.size ? g_strndup(value->via.bin.ptr, value->via.bin.size) : g_strdup("");
}

static void pack_segment(msgpack_packer *packer, const struct load_segment *segment) {
    msgpack_pack_map(packer, 5);
    pack_number(packer, "offset", segment->offset);
    pack_number(packer, "file_size", segment->file_size);
    pack_number(packer, "address", segment->address);
    pack_number(packer, "memory_size", segment->memory_size);
    pack_number(packer, "flags", segment->flags);
}

static struct load_segment unpack_segment(const msgpack_object *map) {
    return (struct load_segment){number(map, "offset"), number(map, "file_size"), number(map, "address"),
                                 number(map, "memory_size"), number(map, "flags")};
}

static void pack_part(msgpack_packer *packer, const char *name, const struct part *part) {
    msgpack_pack_map(packer, 8);
    pack_bytes(packer, "name", name, strlen(name));
    pack_bytes(packer, "origin", part->origin, strlen(part->origin));
    pack_number(packer, "address", part->address);
    pack_number(packer, "size", part->size);
    pack_number(packer, "encoding", part->encoding);
    pack_number(packer, "offset", part->offset);
    pack_number(packer, "encoded_size", part->encoded_size);
    pack_number(packer, "crc", part->crc);
}

static bool unpack_part(const msgpack_object *map, struct source *source, struct contents *contents) {
    g_autofree char *name = string(map, "name");
    enum part_kind kind = 0;
    while (kind < PART_COUNT && strcmp(name, part_name(kind)) != 0) kind++;
    if (kind == PART_COUNT) return true;
    struct part *part = &contents->parts[kind];
    uint64_t encoding = number(map, "encoding");
    if (part->source || encoding > ENCODING_ZSTD) return false;
    *part = (struct part){
        .source = source_ref(source),
        .origin = string(map, "origin"),
        .address = number(map, "address"),
        .size = number(map, "size"),
        .encoding = (enum part_encoding)encoding,
        .offset = number(map, "offset"),
        .encoded_size = number(map, "encoded_size"),
        .has_crc = true,
        .crc = (uint32_t)number(map, "crc"),
    };
    return true;
}

static void pack_table(msgpack_packer *packer, const struct contents *contents, const struct part *parts) {
    msgpack_pack_map(packer, 8);
    pack_number(packer, "version", VERSION);
    pack_bytes(packer, "build_id", contents->identity.build_id, contents->identity.build_id_size);
    pack_number(packer, "file_size", contents->identity.file_size);
    pack_number(packer, "modified_ns", contents->identity.modified_ns);
    pack_number(packer, "machine", contents->machine);
    pack_number(packer, "has_all_symbols", contents->has_all_symbols);

    pack_key(packer, "segments");
    msgpack_pack_array(packer, contents->segments->len);
    for (size_t i = 0; i < contents->segments->len; i++)
        pack_segment(packer, &g_array_index(contents->segments, struct load_segment, i));

    size_t count = 0;
    for (enum part_kind kind = 0; kind < PART_COUNT; kind++) count += parts[kind].source != NULL;
    pack_key(packer, "parts");
    msgpack_pack_array(packer, count);
    for (enum part_kind kind = 0; kind < PART_COUNT; kind++)
        if (parts[kind].source) pack_part(packer, part_name(kind), &parts[kind]);
}

static struct contents *unpack_table(const msgpack_object *table, struct source *source) {
    const msgpack_object *build_id = member(table, "build_id", MSGPACK_OBJECT_BIN);
    const msgpack_object *segments = member(table, "segments", MSGPACK_OBJECT_ARRAY);
    const msgpack_object *parts = member(table, "parts", MSGPACK_OBJECT_ARRAY);
    if (number(table, "version") != VERSION || !build_id || build_id->via.bin.size > BUILD_ID_MAX ||
        !segments || !parts)
        return NULL;

    g_autoptr(Contents) contents = contents_new();
    struct module_identity *identity = &contents->identity;
    identity->build_id_size = build_id->via.bin.size;
    if (identity->build_id_size) memcpy(identity->build_id, build_id->via.bin.ptr, identity->build_id_size);
    identity->file_size = number(table, "file_size");
    identity->modified_ns = number(table, "modified_ns");
    contents->machine = (uint16_t)number(table, "machine");
    contents->has_all_symbols = number(table, "has_all_symbols");
    for (size_t i = 0; i < segments->via.array.size; i++) {
        struct load_segment segment = unpack_segment(&segments->via.array.ptr[i]);
        g_array_append_val(contents->segments, segment);
    }
    for (size_t i = 0; i < parts->via.array.size; i++)
        if (!unpack_part(&parts->via.array.ptr[i], source, contents)) return NULL;
    return g_steal_pointer(&contents);
}

bool stored_write(int fd, const struct contents *contents) {
    struct output out = {.fd = fd, .limit = sys_file_size_limit()};
    g_autoptr(ZSTD_CCtx) zstd = ZSTD_createCCtx();
    if (!zstd || !put(&out, MAGIC, MAGIC_SIZE)) return false;
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);

    struct part written[PART_COUNT] = {0};
    for (enum part_kind kind = 0; kind < PART_COUNT; kind++)
        if (contents->parts[kind].source && !put_part(&out, zstd, &contents->parts[kind], &written[kind]))
            return false;

    g_auto(msgpack_sbuffer) table = {0};
    msgpack_packer packer;
    msgpack_packer_init(&packer, &table, msgpack_sbuffer_write);
    pack_table(&packer, contents, written);
    out.crc = 0;
    if (table.size > TABLE_SIZE_MAX || !put(&out, table.data, table.size)) return false;
    uint32_t trailer[] = {GUINT32_TO_LE(table.size), GUINT32_TO_LE(out.crc)};
    return put(&out, trailer, sizeof trailer);
}

static GBytes *read_table(struct source *source) {
    uint8_t magic[MAGIC_SIZE], trailer[TRAILER_SIZE];
    if (!source_read(source, 0, sizeof magic, magic) || memcmp(magic, MAGIC, sizeof magic) != 0 ||
        !source_read(source, source->size - sizeof trailer, sizeof trailer, trailer))
        return NULL;
    struct cursor c = cursor_over(trailer, sizeof trailer);
    uint32_t size = cursor_u32(&c), crc = cursor_u32(&c);
    if (size > TABLE_SIZE_MAX) return NULL;
    return part_load(&(struct part){.source = source,
                                    .offset = source->size - sizeof trailer - size,
                                    .encoded_size = size,
                                    .size = size,
                                    .has_crc = true,
                                    .crc = crc});
}

/* Returns how many items the array or map at the cursor claims, and skips its header; or -1 for a scalar. */
static int64_t take_container(struct cursor *c) {
    enum { FIXMAP = 0x80, FIXARRAY = 0x90, FIXSTR = 0xa0, ARRAY16 = 0xdc, MAP16 = 0xde, MAP32 = 0xdf };
    uint8_t marker = *c->at;
    bool is_short = marker >= FIXMAP && marker < FIXSTR;
    if (!is_short && (marker < ARRAY16 || marker > MAP32)) return -1;
    cursor_u8(c);
    int64_t count = is_short ? marker & 15 : 0;
    for (int bytes = is_short ? 0 : 2 << (marker & 1); bytes > 0; bytes--) count = count << 8 | cursor_u8(c);
    return marker < FIXARRAY || marker >= MAP16 ? 2 * count : count;
}

/* msgpack allocates for the size that a container claims, so first see that all its items are there. */
static bool holds_what_it_claims(GBytes *table) {
    struct cursor c = cursor_of_bytes(table);
    for (uint64_t awaited = 1; awaited; awaited--) {
        if (awaited > cursor_left(&c)) return false;
        int64_t items = take_container(&c);
        if (items >= 0) {
            awaited += (uint64_t)items;
            continue;
        }
        g_auto(msgpack_unpacked) scalar = {0};
        size_t used = 0;
        if (msgpack_unpack_next(&scalar, (const char *)c.at, cursor_left(&c), &used) !=
            MSGPACK_UNPACK_SUCCESS)
            return false;
        cursor_take(&c, used);
    }
    return !c.failed;
}

struct contents *stored_parse(struct source *source) {
    g_autoptr(GBytes) bytes = read_table(source);
    if (!bytes || !holds_what_it_claims(bytes)) return NULL;
    g_auto(msgpack_unpacked) table = {0};
    size_t offset = 0;
    if (msgpack_unpack_next(&table, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), &offset) !=
        MSGPACK_UNPACK_SUCCESS)
        return NULL;
    return unpack_table(&table.data, source);
}
