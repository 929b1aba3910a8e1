/*
 * The public header of libsymbolizer.a, and all that the `memtrack` command may include of this folder. Each
 * object belongs to one thread at a time.
 */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "base/capture.h"
#include "base/gated_figures.h"
#include "base/metric.h"
#include "common/chunk.h"
#include "common/executable.h"
#include "common/metadata.h"
#include "common/shortcuts.h"

/* Gives a collector that is finishing the run a few seconds to do so. */
void symbolizer_await_collector(const char *run_folder);

/* Writes the default reports into the profile, and the warnings and the summary to `out`. `pid` may be 0. */
bool symbolizer_report(const char *folder, const char *run_id, uint32_t pid, FILE *out, GError **error);

struct running_process {
    uint32_t id, pid, pid_namespace;
    uint64_t desk, identity; /* the address of its struct scan_desk, and what that must hold */
};

/* The folder of the newest run that is still recording, or of the one called `run_id`. */
char *symbolizer_find_running(const char *folder, const char *run_id, GError **error);
GArray *symbolizer_running_processes(const char *run_folder, GError **error);
/* Finds the paths in what was read of a process, and stores them; or else why the scan was skipped. */
bool symbolizer_store_scan(const char *run_folder, struct capture *capture, GError **error);
/* That reason, of the process's newest scan; or NULL. */
char *symbolizer_why_not_scanned(const char *run_folder, uint32_t process);

/* Replaces the older events of a run that is recording by a checkpoint. */
bool symbolizer_digest(const char *run_folder, GError **error);

/* A run that may still be growing. Without `run_id`, it is the newest at each look. */
struct live_view;

struct live_view *live_view_new(const char *folder, const char *run_id, GError **error);
void live_view_free(struct live_view *view);

struct live_request {
    const char *format; /* as `--format` spells it; the peak is what is live now */
    enum metric metric;
    uint64_t last_ns; /* not 0: only what was allocated in this much time before now */
    bool no_source;
};

bool live_view_write(struct live_view *view, const struct live_request *request, FILE *out, GError **error);

enum { GLANCE_STEPS = 100 };

/* Its texts are safe for a terminal. */
struct glance_site {
    char *name;
    char **stack; /* the heaviest, innermost first */
    uint64_t bytes;
    int64_t bytes_per_second; /* through the run, if it is a leak suspect */
    bool is_estimate;
};

/* What is live now, and how that came about. */
typedef struct glance {
    char *command;
    bool is_running;
    uint64_t duration_ns, live_bytes, allocated_bytes, allocations, events_lost;
    uint64_t live[GLANCE_STEPS], rss[GLANCE_STEPS];
    GArray *sites; /* struct glance_site, the largest first */
} Glance;

/* `pid` may be 0, and `thread` NULL. */
struct glance *live_view_glance(struct live_view *view, uint32_t pid, const char *thread, GError **error);
void glance_free(struct glance *glance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Glance, glance_free)

struct inspect_request {
    const char *folder;
    const char *run; /* NULL: the newest */
    char **search_paths;
    bool debuginfod;
    uint32_t perf_map_pid; /* not 0: print only this process's generated code */
};

/* Prints what a profile holds, and why some of its frames lack names. */
bool symbolizer_inspect(const struct inspect_request *request, GError **error);

/* The rows of a GOptionEntry table that say where to look for files, into a `char **` and a `gboolean`. */
/* clang-format off */
#define SEARCH_OPTIONS(paths, debuginfod)                                                  \
    {"search-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, paths,                              \
     "Look for binaries and debug files in this sysroot or folder; repeatable", "DIR"},    \
    {"debuginfod", 0, 0, G_OPTION_ARG_NONE, debuginfod,                                    \
     "Download debug files from the servers in DEBUGINFOD_URLS", NULL}
/* clang-format on */

/* A run that is open for reading. */
typedef struct recorded_run RecordedRun;

/* For a run whose collector has finished. */
struct recorded_run *recorded_run_open(const char *folder, const char *run_folder, GError **error);
/* Waits for the collector, and stores what the profile lacks. `warnings` gets what concerns other runs. */
struct recorded_run *recorded_run_open_newest(const char *folder, GPtrArray *warnings, GError **error);
void recorded_run_free(struct recorded_run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordedRun, recorded_run_free)

/* Whether any process loaded a file with `text` in its path. */
bool recorded_run_loaded(const struct recorded_run *run, const char *text);
/* If only the first program and its forks were recorded: the path of a program that could not be. Else NULL.
 */
const char *recorded_run_missed_program(const struct recorded_run *run, enum exec_obstacle *obstacle);

/* One turn of a region that a program marked from outside. Times are CLOCK_MONOTONIC nanoseconds. */
struct region_turn {
    char *name;
    uint32_t pid;
    uint64_t start_ns, stop_ns;
};

/* Replaces the run's own regions. It borrows the names. */
bool recorded_run_set_regions(struct recorded_run *run, const GArray *turns, GError **error);
/* Each name once, in order of first use. The names belong to the run. */
GPtrArray *recorded_run_region_names(const struct recorded_run *run);

/* A call path by function alone, so that it is the same in another build and another checkout. */
struct call_path {
    char **frames;       /* outermost first */
    guint charged_depth; /* it is charged to the last of so many frames, as in a report; 0 if not known */
    uint64_t value[FIGURE_COUNT];
};

void call_path_free(void *path);

/* One of the lines that have the most of a figure. */
struct heavy_line {
    char *function; /* and its file, in brackets */
    uint32_t line;
    enum gated_figure figure;
    uint64_t value;
};

/* Holds `struct heavy_line`, and owns their names. */
GArray *heavy_lines_new(void);

/* A run's figures and its largest call paths. It owns all that it points to. */
typedef struct run_summary {
    uint64_t total[FIGURE_COUNT], events_lost;
    bool has_objects; /* a runtime had its objects sampled */
    bool has_resident, has_lost;
    char *why_no_lost;     /* follows "because"; or NULL */
    bool hides_blocks;     /* much of the resident memory is not seen as blocks */
    uint64_t sample_bytes; /* not 0: the figures are estimates */
    uint64_t moment_ns;    /* of `run_summary_at`, since the start of the run */
    GPtrArray *warnings;   /* sentences */
    GPtrArray *omissions;  /* those of the warnings that say what the recording could not see */
    GPtrArray *runtimes;   /* each name and version once */
    GPtrArray *paths;      /* struct call_path */
    GArray *lines;
} RunSummary;

enum summary_kind {
    SUMMARY_OF_ALL, /* the basic figures and `resident`, with a runtime's pages divided among its objects */
    SUMMARY_WITHOUT_OBJECTS, /* the same, with pages charged to whoever mapped them */
    SUMMARY_OF_CENSUS,       /* only FIGURE_OBJECTS */
};

/* `region` may be NULL. */
struct run_summary *run_summary_new(struct recorded_run *run, const char *region, enum summary_kind kind,
                                    GError **error);
/* Its peak and `resident` are those of a moment, which is spelled as for `--at`. Errors call the moment "it".
 */
struct run_summary *run_summary_at(struct recorded_run *run, const char *moment, GError **error);
void run_summary_free(struct run_summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunSummary, run_summary_free)

/* Stores a run's modules on a thread of its own, so that a large one never holds up the collector. */
struct harvester;

/* The working directory is the run's folder. */
struct harvester *harvester_new(void);

/* Takes a metadata record of any kind, and harvests the module if it is a placement. */
void harvester_offer(struct harvester *harvester, const struct metadata *metadata);
/*
 * Finishes the work, and harvests whatever else the finished run names. It fails if `patience_ms` is not 0
 * and runs out. The rest is then left to the symbolizer, and this process must exit without writing more
 * files or freeing the harvester.
 */
bool harvester_finish(struct harvester *harvester, uint64_t patience_ms);
void harvester_free(struct harvester *harvester);
struct module_store *harvester_store(struct harvester *harvester);

/* Folds a run's stacks on a thread of low priority. The working directory is the run's folder. */
struct folding;

/* NULL without memory. */
struct folding *folding_new(const struct run *run, struct harvester *harvester);
/* The first table that is not NULL is filled. It must stay mapped until the finish. */
void folding_use_shortcuts(struct folding *folding, struct shortcuts *table);
/* Takes a metadata record of any kind. Give it all that were written before the events that it gets. */
void folding_offer(struct folding *folding, const struct metadata *metadata);
/* Stores and frees a sealed segment that is linked to no other, unless someone has by then. It may never get
 * to it. */
void folding_take_segment(struct folding *folding, const struct lane *lane, struct segment *segment,
                          uint64_t state);
/* Folds a file of such segments, and removes it. */
void folding_take_backlog(struct folding *folding, struct chunk_file file);
bool folding_is_idle(struct folding *folding);
/*
 * Goes on for at most `patience_ms`, and from then on touches neither the rings nor the run's folder. Returns
 * whether it has ended and is freed. If not, the harvester must not be freed either.
 */
bool folding_finish(struct folding *folding, uint64_t patience_ms);
