/* Apart from the writer only because msgpack's unpacker allocates, which the preload must not. */
#include <msgpack.h>

#include "common/cursor.h"
#include "common/metadata.h"

static bool read_field(const msgpack_object *object, bool is_bytes, void *field) {
    if (object->type != (is_bytes ? MSGPACK_OBJECT_BIN : MSGPACK_OBJECT_POSITIVE_INTEGER)) return false;
    if (is_bytes)
        *(struct metadata_bytes *)field = (struct metadata_bytes){object->via.bin.ptr, object->via.bin.size};
    else
        *(uint64_t *)field = object->via.u64;
    return true;
}

static bool read_metadata(const msgpack_object *items, size_t count, struct metadata *metadata) {
    uint64_t kind, process;
    if (count < 3 || !read_field(&items[0], false, &kind) ||
        !read_field(&items[1], false, &metadata->ticks) || !read_field(&items[2], false, &process))
        return false;
    metadata->kind = kind < METADATA_KIND_COUNT ? kind : METADATA_KIND_COUNT;
    metadata->process = (uint32_t)process;
    if (metadata->kind == METADATA_KIND_COUNT) return true;
    const struct metadata_layout *layout = &metadata_layouts[kind];
    for (size_t i = 0; i < layout->count && 3 + i < count; i++)
        if (!read_field(&items[3 + i], layout->fields[i].is_bytes,
                        (char *)metadata + layout->fields[i].offset))
            return false;
    return true;
}

/* Given an array or a map, msgpack allocates for the size that it claims, so those are refused unread. */
static bool is_container(uint8_t marker) { return marker >> 5 == 4 || marker >> 2 == 0xdc >> 2; }

static bool read_item(struct cursor *c, msgpack_zone *zone, msgpack_object *out) {
    size_t used = 0;
    if (!cursor_left(c) || is_container(*c->at)) return false;
    return msgpack_unpack((const char *)c->at, cursor_left(c), &used, zone, out) > 0 && cursor_take(c, used);
}

bool metadata_read(const void *data, size_t size,
                   void (*visit)(const struct metadata *metadata, void *context), void *context) {
    enum { FIXARRAY = 0x90, FIXARRAY_MAX = 15 };
    msgpack_zone zone;
    if (!msgpack_zone_init(&zone, 256)) return false;
    struct cursor c = cursor_over(data, size);
    bool sound = true;
    while (sound && cursor_left(&c)) {
        msgpack_object items[FIXARRAY_MAX];
        size_t count = (size_t)cursor_u8(&c) - FIXARRAY;
        sound = count <= FIXARRAY_MAX;
        for (size_t i = 0; sound && i < count; i++) sound = read_item(&c, &zone, &items[i]);
        struct metadata metadata;
        memset(&metadata, 0, sizeof metadata);
        metadata.text.data = "";
        sound = sound && read_metadata(items, count, &metadata);
        if (sound && metadata.kind != METADATA_KIND_COUNT) visit(&metadata, context);
    }
    msgpack_zone_destroy(&zone);
    return sound;
}
