/*
 * One run, as its metadata describe it: processes, threads, placements and JIT symbols, with the index of its
 * events. It owns all that it points to, and is read-only once open.
 */
#pragma once

#include "common/executable.h"
#include "common/metadata.h"
#include "symbolizer/profile/chunks.h"
#include "symbolizer/profile/placements.h"
#include "symbolizer/profile/scans.h"
#include "symbolizer/profile/timebase.h"

/* Of a process whose metadata is lost. */
#define UNKNOWN_COMMAND "[unknown]"

enum process_end {
    END_UNSEEN, /* it is taken to have ended at its last event */
    END_RUNNING,
    END_EXIT,
    END_KILLED,
    END_EXEC,
};

struct profile_thread {
    const struct profile_process *process;
    uint32_t index;  /* in the profile */
    uint32_t serial; /* in its process */
    uint32_t tid;
    const char *name;
};

struct jit_source {
    enum jit_file_kind kind;
    uint64_t serial;
    const char *foreign_path; /* where the user had it written; or NULL */
    uint64_t uid, inode, offset;
};

struct announced_code {
    const char *name;
    uint64_t start, size, since_ns;
};

struct rss_sample {
    uint64_t ticks, bytes;
};

/* One METADATA_PAGES. */
struct page_changes {
    uint64_t ticks, total;
    unsigned page_bits;
    struct metadata_bytes piece;
};

/* One METADATA_TOUCH. */
struct sampled_fault {
    uint64_t ticks, address;
    uint32_t tid;
    struct metadata_bytes entries;
};

struct known_range {
    enum range_kind kind;
    uint64_t start, end;
};

/* A runtime that the preload found in a process. */
struct process_runtime {
    const char *name;                   /* and, after a space, its version */
    const struct module_identity *file; /* or NULL */
};

/* One program image: an exec starts another. */
struct profile_process {
    uint32_t id, index;
    uint32_t pid, pid_namespace, parent_pid;
    const char *command;
    struct profile_process *forked_from;
    uint64_t forked_at, started_at;
    uint64_t ended_at;       /* events can follow, from destructors and other threads */
    uint64_t unplaced_at;    /* the last time that code was unmapped, or 0 */
    uint64_t exit_began_at;  /* or 0 */
    uint64_t exit_held_from; /* when memtrack began to hold the exit up, or 0 */
    uint64_t desk;           /* the address of its struct scan_desk, or 0 */
    enum process_end end;
    const char *fatal_error;      /* or NULL */
    uint64_t object_sample_bytes; /* 0 if it sampled none */
    bool objects_lack_pages;      /* the memory that holds them is not counted */
    GHashTable *threads;          /* by serial number */
    struct placements placements;
    GArray *jit_sources;
    GArray *announced_code;
    GString *perf_map;      /* the lines that memtrack wrote itself */
    GArray *runtimes;       /* struct process_runtime */
    GArray *script_records; /* struct metadata, which only their runtime can read */
    GArray
        *line_chunks; /* the indices of the chunks with its METADATA_CODE_LINES, which are too many to hold */
    GArray *rss;
    GArray *page_changes;
    GArray *known_ranges;
    GArray *faults;           /* struct sampled_fault */
    const char *why_no_pages; /* the kernel's reason, or NULL */
    uint64_t memory_limit;    /* or 0 */
    bool went_with_a_kill;    /* for lack of memory, which need not have been its own */
};

/* A descendant that never joined the run. */
struct unfollowed {
    uint32_t pid;
    const char *path;
    enum exec_obstacle obstacle;
};

/* One turn of a region. One that was never ended lasts until its process does. */
struct profile_region {
    const char *name;
    struct profile_process *process;
    uint64_t begin, end;
};

struct profile {
    char *folder, *run_id;
    struct run_control control;
    struct chunk_index index;
    struct timebase timebase;
    GPtrArray *processes; /* in order of their start */
    GHashTable *process_by_id;
    GPtrArray *threads;
    GArray *unfollowed;
    GArray *regions;
    GArray *scans;               /* struct scan, in order of time */
    GPtrArray *runtimes;         /* each name and version once */
    GPtrArray *known_allocators; /* the names of files whose allocator the preload hooked, or warned of */
    GHashTable *page_files;      /* names, by number */
    GHashTable *identities;      /* each once */
    GPtrArray *warnings;
    GStringChunk *strings;
    uint64_t last_metadata_ticks;
    uint64_t damaged_metadata_chunks, metadata_past_limit;
};

/* NULL if the metadata record that announced it is lost. */
struct profile_process *profile_process(const struct profile *profile, uint32_t id);
struct profile_thread *profile_thread(const struct profile_process *process, uint32_t serial);

/* 0 for ticks from before the start of the run. */
uint64_t profile_ns_since_start(const struct profile *profile, uint64_t ticks);

/* NULL unless the preload found the runtime of that name in the process. */
const struct process_runtime *process_runtime(const struct profile_process *process, const char *name);

/* Whether the process ever mapped code from a file whose name fits one of the patterns, which end in NULL. */
bool process_has_file(const struct profile_process *process, const char *const *patterns);

/* Each name once, in order of first use. */
GPtrArray *profile_region_names(const struct profile *profile);

/* Reads its METADATA_CODE_LINES from their chunks. Each thread's come in order, and last until `take`
 * returns. */
void process_read_code_lines(const struct profile *profile, const struct profile_process *process,
                             void (*take)(const struct metadata *metadata, void *context), void *context);
