#include "common/notes.h"

#include <msgpack.h>
#include <string.h>

#define NUMBER(member) \
    { offsetof(struct note, member), false }
#define BYTES(member) \
    { offsetof(struct note, member), true }

const struct note_layout note_layouts[NOTE_KIND_COUNT] = {
    [NOTE_CLOCK] = {1, {NUMBER(clock.ns)}},
    [NOTE_PROCESS] = {6,
                      {BYTES(text), NUMBER(start.pid), NUMBER(start.pid_namespace), NUMBER(start.parent_pid),
                       NUMBER(start.forked_from), NUMBER(start.forked_at)}},
    [NOTE_THREAD] = {3, {BYTES(text), NUMBER(thread.serial), NUMBER(thread.tid)}},
    [NOTE_THREAD_NAME] = {2, {BYTES(text), NUMBER(thread.tid)}},
    [NOTE_PLACE] = {8,
                    {BYTES(text), NUMBER(place.start), NUMBER(place.end), NUMBER(place.file_offset),
                     NUMBER(place.is_memtrack), NUMBER(place.file_size), NUMBER(place.modified_ns),
                     BYTES(place.build_id)}},
    [NOTE_UNPLACE] = {2, {NUMBER(place.start), NUMBER(place.end)}},
    [NOTE_JIT_FILE] = {6,
                       {BYTES(text), NUMBER(jit.kind), NUMBER(jit.serial), NUMBER(jit.uid), NUMBER(jit.inode),
                        NUMBER(jit.offset)}},
    [NOTE_PERF_MAP_LINE] = {1, {BYTES(text)}},
    [NOTE_EXEC] = {4, {BYTES(text), NUMBER(child.pid), NUMBER(child.pid_namespace), NUMBER(child.obstacle)}},
    [NOTE_EXEC_FAILED] = {2, {NUMBER(child.pid), NUMBER(child.pid_namespace)}},
    [NOTE_GONE] = {2, {NUMBER(child.pid), NUMBER(child.pid_namespace)}},
    [NOTE_RSS] = {1, {NUMBER(rss.bytes)}},
    [NOTE_WARNING] = {1, {BYTES(text)}},
    [NOTE_REGION_BEGIN] = {1, {BYTES(text)}},
    [NOTE_REGION_END] = {1, {BYTES(text)}},
    [NOTE_RUNTIME] = {2, {BYTES(text), NUMBER(runtime.code)}},
    [NOTE_MALLOC_AHEAD] = {1, {BYTES(text)}},
    [NOTE_SCRIPT] = {3, {BYTES(text), NUMBER(script.serial), NUMBER(script.size)}},
    [NOTE_CODE_PLACES] = {2, {BYTES(text), NUMBER(clock.ns)}},
};

struct note_bytes note_string(const char *string) {
    return (struct note_bytes){string, strlen(string)};
}

static size_t kept_size(size_t size) { return size < NOTE_TEXT_MAX ? size : NOTE_TEXT_MAX; }

size_t note_size_bound(const struct note *note) {
    return NOTE_BYTES_MAX - NOTE_TEXT_MAX + kept_size(note->text.size);
}

static int put_bytes(void *position, const char *bytes, size_t size) {
    uint8_t **at = position;
    if (size) memcpy(*at, bytes, size);
    *at += size;
    return 0;
}

uint8_t *note_write(uint8_t *at, const struct note *note) {
    const struct note_layout *layout = &note_layouts[note->kind];
    msgpack_packer packer;
    msgpack_packer_init(&packer, &at, put_bytes);
    msgpack_pack_array(&packer, 3 + layout->count);
    msgpack_pack_uint32(&packer, note->kind);
    msgpack_pack_uint64(&packer, note->ticks);
    msgpack_pack_uint32(&packer, note->process);
    for (size_t i = 0; i < layout->count; i++) {
        const void *field = (const char *)note + layout->fields[i].offset;
        if (layout->fields[i].is_bytes) {
            const struct note_bytes *bytes = field;
            msgpack_pack_bin(&packer, kept_size(bytes->size));
            msgpack_pack_bin_body(&packer, bytes->data, kept_size(bytes->size));
        } else {
            msgpack_pack_uint64(&packer, *(const uint64_t *)field);
        }
    }
    return at;
}
