#include "symbolizer/jit/jitdump.h"

#include <elf.h>
#include <sys/types.h>

enum { MAGIC = 0x4a695444, FILE_HEADER_SIZE = 40, RECORD_HEADER_SIZE = 16, FLAG_ARCH_TIMESTAMP = 1 };
/* The specification calls itself version 2, and has files say 1. */
enum { VERSION_MAX = 2 };
enum { RECORD_LOAD = 0, RECORD_MOVE = 1, RECORD_UNWINDING_INFO = 4 };

static void give_up(struct jitdump_reader *reader, const char *damage) {
    reader->damage = damage;
    cursor_fail(&reader->input);
}

void jitdump_reader_init(struct jitdump_reader *reader, const void *data, size_t size, uint16_t machine) {
    *reader = (struct jitdump_reader){.input = cursor_over(data, size)};
    struct cursor header = reader->input;
    uint32_t magic = cursor_u32(&header);
    if (!header.failed && magic != MAGIC) {
        give_up(reader, "The file is not a jitdump.");
        return;
    }
    uint32_t version = cursor_u32(&header);
    uint32_t header_size = cursor_u32(&header);
    uint32_t written_for = cursor_u32(&header); /* some writers give EM_NONE */
    cursor_take(&header, 16);                   /* padding, pid, wall-clock time */
    uint64_t flags = cursor_u64(&header);
    reader->has_times = !(flags & FLAG_ARCH_TIMESTAMP);

    reader->torn = header.failed && size > 0;
    if (header.failed)
        give_up(reader, NULL); /* killed before the first flush */
    else if (version > VERSION_MAX || flags & ~(uint64_t)FLAG_ARCH_TIMESTAMP)
        give_up(reader, "The jitdump has a version or flags that memtrack does not know.");
    else if (header_size < FILE_HEADER_SIZE || !cursor_take(&reader->input, header_size))
        give_up(reader, "The jitdump's header has an impossible size.");
    else if (written_for != EM_NONE && written_for != machine)
        give_up(reader, "The jitdump was written for another kind of machine.");
    else if (!reader->has_times)
        reader->damage = "The jitdump counts time in processor cycles, so reused addresses may be misnamed.";
}

/*
 * The data is an `.eh_frame` and then its `.eh_frame_hdr`. The specification has them the other way round,
 * but the runtimes and perf agree on this. An empty stub is the latter alone.
 */
static struct cursor read_unwinding_info(struct cursor *body) {
    uint64_t size = cursor_u64(body);
    uint64_t header_size = cursor_u64(body);
    cursor_u64(body); /* mapped size */
    if (header_size > size) cursor_fail(body);
    const void *data = cursor_take(body, size);
    return cursor_over(body->failed ? NULL : data, size - header_size);
}

/* The code's bytes follow the name. They are left unread: some writers put garbage there. */
static void read_load(struct cursor *body, struct jitdump_record *record) {
    cursor_take(body, 16); /* pid, tid, vma */
    record->kind = JITDUMP_LOAD;
    record->start = cursor_u64(body);
    record->size = cursor_u64(body);
    cursor_u64(body); /* index */
    record->name = cursor_string(body);
}

static void read_move(struct cursor *body, struct jitdump_record *record) {
    cursor_take(body, 16); /* pid, tid, vma */
    record->kind = JITDUMP_MOVE;
    record->old_start = cursor_u64(body);
    record->start = cursor_u64(body);
    record->size = cursor_u64(body);
}

bool jitdump_next(struct jitdump_reader *reader, struct jitdump_record *record) {
    struct cursor eh_frame = cursor_over(NULL, 0);
    while (cursor_left(&reader->input) >= RECORD_HEADER_SIZE) {
        uint32_t type = cursor_u32(&reader->input);
        uint32_t size = cursor_u32(&reader->input);
        uint64_t time = cursor_u64(&reader->input);
        if (size < RECORD_HEADER_SIZE) {
            give_up(reader, "A jitdump record has an impossible size, so the rest of the file was left out.");
            return false;
        }
        const void *bytes = cursor_take(&reader->input, size - RECORD_HEADER_SIZE);
        reader->torn = !bytes;
        if (!bytes) return false;

        struct cursor body = cursor_over(bytes, size - RECORD_HEADER_SIZE);
        struct jitdump_record found = {.time = reader->has_times ? time : 0,
                                       .eh_frame = cursor_over(NULL, 0)};
        if (type == RECORD_UNWINDING_INFO) {
            eh_frame = read_unwinding_info(&body);
        } else if (type == RECORD_LOAD) {
            read_load(&body, &found);
            found.eh_frame = eh_frame;
            eh_frame = cursor_over(NULL, 0);
        } else if (type == RECORD_MOVE) {
            read_move(&body, &found);
        }

        if (body.failed || found.size > UINT64_MAX - found.start) {
            reader->damage = "The jitdump has malformed records, which were left out.";
        } else if (found.size > 0) {
            *record = found;
            return true;
        }
    }
    reader->torn |= cursor_left(&reader->input) > 0;
    return false;
}

/* How much of a record's body is needed, or -1 if not even its header. */
static ssize_t trim_body(uint32_t type, uint8_t *data, size_t size) {
    struct cursor body = cursor_over(data, size);
    if (type == RECORD_UNWINDING_INFO) {
        struct cursor eh_frame = read_unwinding_info(&body);
        return body.failed || cursor_left(&eh_frame) ? (ssize_t)size : -1;
    }
    if (type != RECORD_LOAD) return type == RECORD_MOVE ? (ssize_t)size : -1;
    read_load(&body, &(struct jitdump_record){0});
    if (body.failed) return (ssize_t)size;
    memset(data, 0, 16);     /* pid, tid, vma */
    memset(data + 32, 0, 8); /* index */
    return body.at - data;
}

struct jitdump_trimmed jitdump_trim(uint8_t *data, size_t size, bool has_file_header) {
    struct jitdump_reader reader = {.input = cursor_over(data, size)};
    if (has_file_header) {
        struct cursor header = reader.input;
        cursor_take(&header, 3 * sizeof(uint32_t));
        jitdump_reader_init(&reader, data, size, (uint16_t)cursor_u32(&header));
    }
    if (reader.input.failed) return (struct jitdump_trimmed){0};
    struct jitdump_trimmed trimmed = {(size_t)(reader.input.at - data), (size_t)(reader.input.at - data)};
    for (;;) {
        uint8_t *record = data + trimmed.read;
        struct cursor header = cursor_over(record, size - trimmed.read);
        uint32_t type = cursor_u32(&header), length = cursor_u32(&header);
        if (length < RECORD_HEADER_SIZE || length > size - trimmed.read) return trimmed;
        trimmed.read += length;
        ssize_t needed = trim_body(type, record + RECORD_HEADER_SIZE, length - RECORD_HEADER_SIZE);
        if (needed < 0) continue;
        length = RECORD_HEADER_SIZE + (uint32_t)needed;
        memcpy(record + sizeof type, &length, sizeof length);
        memmove(data + trimmed.kept, record, length);
        trimmed.kept += length;
    }
}
