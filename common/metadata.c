#include "common/metadata.h"

#include <msgpack.h>
#include <string.h>

#define NUMBER(member) \
    { offsetof(struct metadata, member), false }
#define BYTES(member) \
    { offsetof(struct metadata, member), true }

const struct metadata_layout metadata_layouts[METADATA_KIND_COUNT] = {
    [METADATA_CLOCK] = {1, {NUMBER(clock.ns)}},
    [METADATA_PROCESS] = {7,
                          {BYTES(text), NUMBER(start.pid), NUMBER(start.pid_namespace),
                           NUMBER(start.parent_pid), NUMBER(start.forked_from), NUMBER(start.forked_at),
                           NUMBER(start.desk)}},
    [METADATA_THREAD] = {3, {BYTES(text), NUMBER(thread.serial), NUMBER(thread.tid)}},
    [METADATA_THREAD_NAME] = {2, {BYTES(text), NUMBER(thread.tid)}},
    [METADATA_PLACE] = {8,
                        {BYTES(text), NUMBER(place.start), NUMBER(place.end), NUMBER(place.file_offset),
                         NUMBER(place.is_memtrack), NUMBER(place.file_size), NUMBER(place.modified_ns),
                         BYTES(place.build_id)}},
    [METADATA_UNPLACE] = {2, {NUMBER(place.start), NUMBER(place.end)}},
    [METADATA_JIT_FILE] = {6,
                           {BYTES(text), NUMBER(jit.kind), NUMBER(jit.serial), NUMBER(jit.uid),
                            NUMBER(jit.inode), NUMBER(jit.offset)}},
    [METADATA_PERF_MAP_LINE] = {1, {BYTES(text)}},
    [METADATA_EXEC] = {4,
                       {BYTES(text), NUMBER(child.pid), NUMBER(child.pid_namespace), NUMBER(child.obstacle)}},
    [METADATA_EXEC_FAILED] = {2, {NUMBER(child.pid), NUMBER(child.pid_namespace)}},
    [METADATA_GONE] = {2, {NUMBER(child.pid), NUMBER(child.pid_namespace)}},
    [METADATA_OBJECTS] = {2, {NUMBER(objects.sample_bytes), NUMBER(objects.lack_pages)}},
    [METADATA_EXIT_BEGUN] = {1, {NUMBER(exit.held_from)}},
    [METADATA_FATAL_ERROR] = {1, {BYTES(text)}},
    [METADATA_RSS] = {1, {NUMBER(rss.bytes)}},
    [METADATA_WARNING] = {1, {BYTES(text)}},
    [METADATA_REGION_BEGIN] = {1, {BYTES(text)}},
    [METADATA_REGION_END] = {1, {BYTES(text)}},
    [METADATA_RUNTIME] = {2, {BYTES(text), NUMBER(runtime.code)}},
    [METADATA_ALLOCATOR] = {1, {BYTES(text)}},
    [METADATA_SCRIPT] = {3, {BYTES(text), NUMBER(script.serial), NUMBER(script.size)}},
    [METADATA_CODE_PLACES] = {2, {BYTES(text), NUMBER(clock.ns)}},
    [METADATA_CODE_LINES] = {5,
                             {BYTES(text), NUMBER(lines.start), NUMBER(lines.ns), NUMBER(lines.piece),
                              NUMBER(lines.is_last)}},
    [METADATA_PAGES] = {3, {BYTES(text), NUMBER(pages.total), NUMBER(pages.page_bits)}},
    [METADATA_PAGE_FILE] = {2, {BYTES(text), NUMBER(page_file.number)}},
    [METADATA_NO_PAGES] = {1, {BYTES(text)}},
    [METADATA_TOUCH] = {3, {BYTES(text), NUMBER(touch.address), NUMBER(touch.tid)}},
    [METADATA_RANGE] = {3, {NUMBER(range.kind), NUMBER(range.start), NUMBER(range.end)}},
    [METADATA_MEMORY_LIMIT] = {2, {NUMBER(limit.bytes), NUMBER(limit.has_killed)}},
    [METADATA_CODE] = {4, {BYTES(text), NUMBER(code.start), NUMBER(code.size), NUMBER(code.since_ns)}},
};

struct metadata_bytes metadata_string(const char *string) {
    return (struct metadata_bytes){string, strlen(string)};
}

static size_t kept_size(size_t size) { return size < METADATA_TEXT_MAX ? size : METADATA_TEXT_MAX; }

size_t metadata_size_bound(const struct metadata *metadata) {
    return METADATA_BYTES_MAX - METADATA_TEXT_MAX + kept_size(metadata->text.size);
}

static int put_bytes(void *position, const char *bytes, size_t size) {
    uint8_t **at = position;
    if (size) memcpy(*at, bytes, size);
    *at += size;
    return 0;
}

uint8_t *metadata_write(uint8_t *at, const struct metadata *metadata) {
    const struct metadata_layout *layout = &metadata_layouts[metadata->kind];
    msgpack_packer packer;
    msgpack_packer_init(&packer, &at, put_bytes);
    msgpack_pack_array(&packer, 3 + layout->count);
    msgpack_pack_uint32(&packer, metadata->kind);
    msgpack_pack_uint64(&packer, metadata->ticks);
    msgpack_pack_uint32(&packer, metadata->process);
    for (size_t i = 0; i < layout->count; i++) {
        const void *field = (const char *)metadata + layout->fields[i].offset;
        if (layout->fields[i].is_bytes) {
            const struct metadata_bytes *bytes = field;
            msgpack_pack_bin(&packer, kept_size(bytes->size));
            msgpack_pack_bin_body(&packer, bytes->data, kept_size(bytes->size));
        } else {
            msgpack_pack_uint64(&packer, *(const uint64_t *)field);
        }
    }
    return at;
}
