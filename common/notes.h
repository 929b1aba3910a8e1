/*
 * Notes are a run's metadata: processes, threads, placements and the like. Each is a msgpack array of its
 * kind, its time, its process, and then the kind's fields in the order of `note_layouts`. A reader skips
 * kinds and trailing fields that it does not know.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum note_kind {
    NOTE_CLOCK,
    NOTE_PROCESS,
    NOTE_THREAD,
    NOTE_THREAD_NAME,
    NOTE_PLACE,   /* part of a file became executable */
    NOTE_UNPLACE, /* only `start` and `end` */
    NOTE_JIT_FILE,
    NOTE_PERF_MAP_LINE,
    NOTE_EXEC, /* an exec or a spawn, by the note's process */
    NOTE_EXEC_FAILED,
    NOTE_EXIT, /* the process is on its way out, though events may follow */
    NOTE_GONE, /* someone saw that the pid has ended */
    NOTE_RSS,
    NOTE_WARNING,
    NOTE_REGION_BEGIN,
    NOTE_REGION_END,
    NOTE_RUNTIME,      /* its name and version */
    NOTE_MALLOC_AHEAD, /* the name of a file whose malloc comes before memtrack's; a warning goes with it */
    NOTE_SCRIPT,       /* the next piece of a record of `script_record.h` */
    NOTE_CODE_PLACES,  /* the right address, line and column of each function that was there at `clock.ns` */
    NOTE_KIND_COUNT,
};

#define RUNTIME_V8 "V8"

enum { NOTE_TEXT_MAX = 4096, NOTE_BYTES_MAX = NOTE_TEXT_MAX + 256, NOTE_FIELDS_MAX = 8 };

enum jit_file_kind { JIT_FILE_PERF_MAP, JIT_FILE_JITDUMP };

struct note_bytes {
    const char *data; /* not NUL-terminated */
    size_t size;
};

struct note {
    enum note_kind kind;
    uint32_t process;
    uint64_t ticks;
    struct note_bytes text; /* the kind's command, name, path, line or sentence */
    union {
        struct {
            uint64_t ns;
        } clock;
        struct {
            uint64_t pid, pid_namespace, parent_pid;
            uint64_t forked_from, forked_at; /* 0 after an exec */
        } start;
        struct {
            uint64_t serial, tid;
        } thread;
        struct {
            uint64_t start, end, file_offset, is_memtrack;
            uint64_t file_size, modified_ns; /* a size of 0: the file could not be identified */
            struct note_bytes build_id;
        } place;
        struct {
            uint64_t kind, serial;
            /* Only for a file outside the profile, whose path is the text: */
            uint64_t uid, inode, offset;
        } jit;
        struct {
            uint64_t pid, pid_namespace;
            uint64_t obstacle; /* enum exec_obstacle */
        } child;
        struct {
            uint64_t bytes;
        } rss;
        struct {
            uint64_t code; /* an address in V8's file, or 0 */
        } runtime;
        struct {
            uint64_t serial, size; /* of the whole record */
        } script;
    };
};

struct note_layout {
    uint8_t count;
    struct {
        uint8_t offset;
        bool is_bytes;
    } fields[NOTE_FIELDS_MAX];
};

extern const struct note_layout note_layouts[NOTE_KIND_COUNT];

struct note_bytes note_string(const char *string);

/* Writes at most `note_size_bound` bytes, without malloc, and returns their end. Long text is cut. */
uint8_t *note_write(uint8_t *at, const struct note *note);
size_t note_size_bound(const struct note *note);

/* Calls `visit` for each note, whose bytes point into `data`. Returns false at damage. Not for the preload.
 */
bool notes_read(const void *data, size_t size, void (*visit)(const struct note *note, void *context),
                void *context);
