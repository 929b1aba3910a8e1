/*
 * A reader of perf's jitdump format. It yields the records that place code, each
 * with the unwind data that came before it. They point into the input.
 */
#pragma once

#include "common/cursor.h"

struct jitdump_record {
    enum { JITDUMP_LOAD, JITDUMP_MOVE } kind;
    uint64_t time; /* 0 if the file's clock is not CLOCK_MONOTONIC */
    uint64_t start, size;
    uint64_t old_start;     /* of a move */
    const char *name;       /* of a load */
    struct cursor eh_frame; /* of a load; may be empty */
};

struct jitdump_reader {
    struct cursor input;
    bool has_times;
    bool torn;          /* at the end: the last record is not whole */
    const char *damage; /* NULL, or a static sentence */
};

void jitdump_reader_init(struct jitdump_reader *reader, const void *data, size_t size, uint16_t machine);
bool jitdump_next(struct jitdump_reader *reader, struct jitdump_record *record);

/* The address that a load's `eh_frame` was written for. */
static inline uint64_t jitdump_eh_frame_address(uint64_t start, uint64_t size) {
    return start + ((size + 7) & ~UINT64_C(7));
}

struct jitdump_trimmed {
    size_t read, kept;
};

/*
 * Drops what the reader above skips, above all the code itself, from the whole records at the start of
 * `data`, and moves the rest together. It changes nothing after the bytes that it has read.
 */
struct jitdump_trimmed jitdump_trim(uint8_t *data, size_t size, bool has_file_header);
