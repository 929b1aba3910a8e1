/*
 * A run's metadata: processes, threads, placements and the like. Each record is a msgpack array of its
 * kind, its time, its process, and then the kind's fields in the order of `metadata_layouts`. A reader skips
 * kinds and trailing fields that it does not know.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum metadata_kind {
    METADATA_CLOCK,
    METADATA_PROCESS,
    METADATA_THREAD,
    METADATA_THREAD_NAME,
    METADATA_PLACE,   /* part of a file became executable */
    METADATA_UNPLACE, /* only `start` and `end` */
    METADATA_JIT_FILE,
    METADATA_PERF_MAP_LINE,
    METADATA_EXEC, /* an exec or a spawn, by the metadata record's process */
    METADATA_EXEC_FAILED,
    METADATA_EXIT, /* the process is on its way out, though events may follow */
    METADATA_GONE, /* someone saw that the pid has ended */
    METADATA_RSS,
    METADATA_WARNING,
    METADATA_REGION_BEGIN,
    METADATA_REGION_END,
    METADATA_RUNTIME,      /* its name and version */
    METADATA_ALLOCATOR,    /* the name of a file whose allocator the preload has hooked, or warned of */
    METADATA_SCRIPT,       /* the next piece of a record whose text only its runtime reads */
    METADATA_CODE_PLACES,  /* the right address, line and column of each function that was there at `clock.ns`
                            */
    METADATA_CODE,         /* the name of generated code, as a runtime announced it to the preload */
    METADATA_OBJECTS,      /* the process samples objects */
    METADATA_EXIT_BEGUN,   /* before its destructors and its runtime's tear-down */
    METADATA_FATAL_ERROR,  /* a sentence that says why its runtime is ending the process */
    METADATA_CODE_LINES,   /* a piece of the table of lines for the code that was at `start` at `ns` */
    METADATA_PAGES,        /* changes to a process's resident pages; see base/page_runs.h */
    METADATA_PAGE_FILE,    /* the name of a file that those refer to by number; it has no process */
    METADATA_NO_PAGES,     /* why the collector cannot see a process's pages */
    METADATA_RANGE,        /* what some anonymous memory is */
    METADATA_MEMORY_LIMIT, /* of the process's cgroup */
    METADATA_TOUCH, /* the stack of a page fault since the last METADATA_PAGES, as the entries of a stack
                       record */
    METADATA_KIND_COUNT,
};

enum { METADATA_TEXT_MAX = 4096, METADATA_BYTES_MAX = METADATA_TEXT_MAX + 256, METADATA_FIELDS_MAX = 8 };

enum range_kind {
    RANGE_OWN,
    RANGE_STACK,
    RANGE_UNSEEN /* only the collector needs this */,
    RANGE_OWN_NO_MORE
};

enum jit_file_kind { JIT_FILE_PERF_MAP, JIT_FILE_JITDUMP };

struct metadata_bytes {
    const char *data; /* not NUL-terminated */
    size_t size;
};

struct metadata {
    enum metadata_kind kind;
    uint32_t process;
    uint64_t ticks;
    struct metadata_bytes text; /* the kind's command, name, path, line or sentence */
    union {
        struct {
            uint64_t ns;
        } clock;
        struct {
            uint64_t pid, pid_namespace, parent_pid;
            uint64_t forked_from, forked_at; /* 0 after an exec */
            uint64_t desk;                   /* the address of its struct scan_desk */
        } start;
        struct {
            uint64_t serial, tid;
        } thread;
        struct {
            uint64_t start, end, file_offset, is_memtrack;
            uint64_t file_size, modified_ns; /* a size of 0: the file could not be identified */
            struct metadata_bytes build_id;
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
            uint64_t held_from; /* the ticks at which memtrack began to hold the exit up, or 0 */
        } exit;
        struct {
            uint64_t bytes;
        } rss;
        struct {
            uint64_t sample_bytes;
            uint64_t lack_pages; /* their runtime keeps them in a reservation, which is not counted */
        } objects;
        struct {
            uint64_t code; /* an address in the runtime's file, or 0 */
        } runtime;
        struct {
            uint64_t serial, size; /* of the whole record */
        } script;
        struct {
            uint64_t start, size;
            uint64_t since_ns; /* of CLOCK_MONOTONIC */
        } code;
        struct {
            uint64_t start, ns, piece, is_last;
        } lines;
        struct {
            uint64_t total; /* the process's bytes once all the records of this time are applied */
            uint64_t page_bits;
        } pages;
        struct {
            uint64_t number;
        } page_file;
        struct {
            uint64_t address, tid;
        } touch;
        struct {
            uint64_t kind, start, end;
        } range;
        struct {
            uint64_t bytes;      /* or 0 */
            uint64_t has_killed; /* the kernel counted a kill for lack of memory as the process went */
        } limit;
    };
};

struct metadata_layout {
    uint8_t count;
    struct {
        uint8_t offset;
        bool is_bytes;
    } fields[METADATA_FIELDS_MAX];
};

extern const struct metadata_layout metadata_layouts[METADATA_KIND_COUNT];

struct metadata_bytes metadata_string(const char *string);

/* Writes at most `metadata_size_bound` bytes, without malloc, and returns their end. Long text is cut. */
uint8_t *metadata_write(uint8_t *at, const struct metadata *metadata);
size_t metadata_size_bound(const struct metadata *metadata);

/* Calls `visit` for each metadata record, whose bytes point into `data`. Returns false at damage. Not for the
 * preload.
 */
bool metadata_read(const void *data, size_t size,
                   void (*visit)(const struct metadata *metadata, void *context), void *context);
