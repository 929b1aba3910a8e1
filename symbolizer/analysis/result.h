/*
 * What the analysis hands to the reports: a tree of named calls, with the metrics at its nodes. The
 * result owns everything in it. Its strings are bytes from the profiled program: they may hold anything,
 * and each report escapes them for its own format.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/metric.h"
#include "symbolizer/runtimes/runtimes.h"
#include "symbolizer/symbols/frame.h"
#include "symbolizer/unwind/stack_table.h"

/* Objects lie inside mapped memory. Unless they are all that is counted, they only take a share of its bytes.
 */
enum memory_kind { MEMORY_HEAP, MEMORY_MAPPED, MEMORY_OBJECTS, MEMORY_KIND_COUNT };

/*
 * Node 0 is the root and has no frame; a parent comes before its children. Calls from two lines of one native
 * function are two frames with one label, so a report that shows only labels merges such siblings.
 */
struct call_node {
    uint32_t parent;
    uint32_t frame;
};

/* Which frames a node's stack is charged to: see blame.h. They are numbered from one here, and 0 is none. */
struct blame {
    uint32_t site;
    uint32_t allocator : 31;     /* the native function below it that allocated */
    uint32_t is_bookkeeping : 1; /* a runtime allocated there to manage its heap, whatever script is above */
};

/* What one thread allocated, of one kind of memory, with one stack. Several sites can share all three. */
struct site {
    uint32_t node;
    uint32_t thread; /* index into `threads` */
    enum memory_kind memory;
    bool
        holds_objects; /* pages whose live bytes have gone to the sites of their objects and to a remainder */
    bool stands_for_pages; /* objects that count as mapped memory themselves, while their pages do not */
    bool is_rest_of_heap;  /* that remainder */
    bool is_first_touch;   /* resident pages whose blocks are not seen */
    bool is_below_lost;    /* it has only `lost`, in blocks that hang on another lost block */
    uint64_t holds;        /* resident bytes that its blocks do not use, but keep from being given back */
    uint64_t value[METRIC_COUNT];
};

/* The last frame of every stack of objects, so that each format shows what is an estimate. */
#define OBJECTS_MARKER "[objects, estimated]"
/* The whole stack of those that a runtime made with no script running. */
#define RUNTIMES_OBJECTS_MARKER "[the runtime's own objects, estimated]"

/* The last frame of a site that `is_below_lost`. */
#define BELOW_LOST_MARKER "[hangs on a lost block]"

enum { HISTORY_STEPS = 100 };

/* Whose peak it is: the run's, or that of the site's own pid or tid. */
enum peak_scope { SCOPE_RUN, SCOPE_PROCESS, SCOPE_THREAD, SCOPE_COUNT };
/* What it is the peak of. The site's own kind is heap or mapped, and objects lie in the second. */
enum peak_among { AMONG_ALL, AMONG_KIND, AMONG_OBJECTS, AMONG_COUNT };

/* What a filter would find at a site, before a runtime's pages are divided among their objects. */
struct site_shares {
    uint64_t peak[SCOPE_COUNT][AMONG_COUNT]; /* without `own_peaks`, each is its share of the run's peak */
    uint64_t leaked;
    uint64_t allocated; /* objects too; 0 without `own_peaks` */
};

/* The steps in which the run (pid 0), a process (tid 0) or a thread had its peaks. */
struct peak_steps {
    uint32_t pid, tid;
    uint8_t all, of[MEMORY_KIND_COUNT];
};

enum page_sort { SORT_MALLOC, SORT_ANONYMOUS, SORT_CODE, SORT_STACKS, SORT_FILES, PAGE_SORT_COUNT };

struct resident_change {
    uint64_t ns;
    uint32_t pid;
    uint64_t bytes[PAGE_SORT_COUNT]; /* a fall wraps */
};

/* More about a site, for reports that ask for the history. */
struct site_details {
    uint64_t smallest, largest; /* sizes */
    uint64_t freed;             /* how many blocks or pieces of mappings */
    double lifetimes_ns;        /* their sum, over those */
    struct site_shares shares;
};

/* What a collector has shown about an object by its death, or by the end. */
enum fate {
    FATE_EXACT, /* it is freed as soon as it is not needed, as blocks are */
    FATE_DIED_YOUNG,
    FATE_DIED_OLD,    /* at the first full collection that tested it */
    FATE_DIED_PROVEN, /* it had survived a full one */
    FATE_PROVEN,
    FATE_PROMOTED, /* it has survived the young ones, but no full one has tested it */
    FATE_UNTESTED,
    FATE_COUNT,
};

/*
 * Bytes of a site that were allocated in one step and went in another. They are live at the end of the steps
 * in [born, died). For the steps [from, to), `--from` and `--to` count as leaked those with from <= born <
 * to, and died >= to or `leaked`. An exact block that is freed within its own step is in no cohort.
 */
struct cohort {
    uint64_t bytes;
    uint32_t site;      /* index into `sites` */
    uint8_t born, died; /* `died` is HISTORY_STEPS for what was live at the end */
    bool leaked;        /* it went with its process, or not at all */
    uint8_t fate;       /* enum fate */
};

/* The instant of one step at which the most was live. */
struct moment {
    uint64_t live[MEMORY_KIND_COUNT];
    uint64_t rss; /* the step's highest; 0 if it was not sampled */
};

struct marked_region {
    const char *name;
    uint64_t from_ns, to_ns;
};

/* Times count from the start of the run. Step i begins at start_ns + i * step_ns, and the last has no end. */
struct history {
    uint64_t start_ns, step_ns, peak_ns;
    int tear_down_steps; /* the last so many, in which a process was only exiting */
    struct moment moments[HISTORY_STEPS];
    GArray *details; /* struct site_details, one for each site */
    GArray *cohorts; /* struct cohort, by site */
    GArray *regions; /* struct marked_region; at most 200 */
    /* These three can be NULL. */
    GArray *own_peaks;        /* struct peak_steps */
    GArray *resident_changes; /* struct resident_change, in order of time */
    GHashTable *tear_downs;   /* from a pid to its own `tear_down_steps` */
};

struct result_thread {
    uint32_t process; /* index into `processes` */
    uint32_t tid;
    const char *name;
};

/* One program image: an exec starts a new one with the same pid. */
struct result_process {
    uint32_t pid;
    const char *command;
    uint32_t family; /* the same for processes that are related by forks; it is an index of one */
    uint64_t total[METRIC_COUNT]; /* the peak is the process's own */
    uint32_t parent_pid;
};

struct quality {
    uint64_t stacks_complete, stacks_truncated; /* counted in allocations */
    uint64_t frames_named, frames_unnamed;      /* counted in distinct code locations */
    uint64_t events_lost;
    uint64_t stacks_with_gaps; /* that are not truncated as well */
};

/* An ELF file that stacks pass through and that lacks names or lines. */
struct bare_module {
    const char *path;
    uint64_t allocated; /* bytes, in the stacks that pass through it */
    uint64_t unnamed;   /* code locations */
    bool is_readable, has_all_symbols;
};

/* What fills the resident memory. */
enum resident_part {
    RESIDENT_BLOCKS,
    RESIDENT_PINNED, /* the rest of the pages that live blocks fill less than half */
    RESIDENT_FREE,
    RESIDENT_UNSEEN_BLOCKS,
    RESIDENT_RUNTIME_HEAPS,
    RESIDENT_MAPPINGS,
    RESIDENT_CODE,
    RESIDENT_FILES,
    RESIDENT_STACKS,
    RESIDENT_INHERITED,
    RESIDENT_OLDER,
    RESIDENT_UNKNOWN,
    RESIDENT_PARTS,
};

struct page_remainder {
    const char *label;
    uint32_t process; /* index into `processes` */
    uint64_t bytes;
};

struct resident_summary {
    bool is_measured;
    const char *why_absent; /* follows "because"; NULL if it is measured, or was not asked for */
    bool is_last_moment;    /* of a process that was killed for lack of memory */
    uint64_t ns;            /* of the sample, since the start of the run */
    uint64_t parts[RESIDENT_PARTS];
    uint64_t free_outside_libc; /* of RESIDENT_FREE */
    GArray *remainders;         /* struct page_remainder; naming makes sites of them */
};

/* A path from a root is known by its last step. Step 0 is the empty path, and a parent comes before its
 * children. */
struct path_step {
    uint32_t parent;
    const char *label;
};

/* What one place had at the end of one path, when its process was scanned. */
struct holding {
    uint32_t place; /* as a `struct blame` numbers it */
    uint32_t path;
    uint64_t bytes;
    bool is_lost, is_estimate;
};

struct retention_summary {
    bool is_scanned, is_at_exit;
    bool has_lost;
    const char *why_no_lost; /* follows "because"; NULL if it is measured, or was not asked for */
    uint64_t ns, pause_ns;   /* of the last scan; the first counts from the start of the run */
    uint64_t lost_below;     /* the part of `lost` that hangs on other lost blocks */
    GArray *steps, *holdings;
};

struct result {
    const char *run_id;
    const char *command;
    uint64_t started_wall_ns; /* since the epoch */
    uint64_t duration_ns;
    uint64_t sample_bytes;        /* not 0: every figure is an estimate, from one sample in so many bytes */
    uint64_t object_sample_bytes; /* the same for objects; 0 if none were sampled */
    bool only_objects;
    bool is_attached;       /* so what the program had before is unknown */
    bool lacks_older_pages; /* that objects can lie in */
    bool has_instant;       /* the peak is what was live at `instant_ns`, and not the most */
    uint64_t instant_ns;
    const char *fatal_error; /* why a runtime or the kernel ended a process, or NULL */
    uint64_t total[METRIC_COUNT];
    uint64_t peak_of[MEMORY_KIND_COUNT];        /* the parts of the peak */
    uint64_t peak_in_heap_pages[RUNTIME_COUNT]; /* for each of `runtime_list` */
    bool has_divided_pages[RUNTIME_COUNT];
    uint64_t peak_rss; /* 0 if it was not sampled */
    struct resident_summary resident;
    struct retention_summary retention;
    struct quality quality;
    uint64_t truncated_by[TRUNCATION_CAUSES]; /* counted in allocations */

    GArray *frames;          /* struct frame */
    GArray *nodes;           /* struct call_node */
    struct blame *blames;    /* one for each node, from `blame_nodes` */
    GArray *sites;           /* struct site */
    GArray *threads;         /* struct result_thread */
    GArray *processes;       /* struct result_process */
    GArray *bare_modules;    /* struct bare_module, by falling share */
    GPtrArray *warnings;     /* sentences: what is missing or doubtful, and what to do about it */
    GPtrArray *omissions;    /* those of the warnings that say what the recording could not see */
    struct history *history; /* NULL unless it was asked for */
    GStringChunk *strings;
};

/* 0 if the site's figures are exact. */
static inline uint64_t site_sample_bytes(const struct result *result, const struct site *site) {
    return site->memory == MEMORY_HEAP      ? result->sample_bytes
           : site->memory == MEMORY_OBJECTS ? result->object_sample_bytes
                                            : 0;
}

/* Whether it has objects whose bytes are already counted, as the pages that hold them. */
static inline bool lies_in_pages(const struct result *result, const struct site *site) {
    return site->memory == MEMORY_OBJECTS && !result->only_objects && !site->stands_for_pages;
}

static inline bool site_is_estimate(const struct result *result, const struct site *site) {
    return site_sample_bytes(result, site) || site->is_first_touch || site->is_rest_of_heap;
}

static inline bool is_all_estimated(const struct result *result) {
    return result->sample_bytes || result->only_objects;
}

/* A result with only the root node. */
struct result *result_new(void);
void result_free(struct result *result);
void history_free(struct history *history);
