/* Benchmark results: what `memtrack bench` writes and `memtrack compare` reads. The writer is beside the
 * reader. */
#pragma once

#include "runner/results/gate.h"
#include "symbolizer/symbolizer.h"

struct benchmark {
    char *name;
    char *error; /* not NULL: it has no figures */
    unsigned rounds;
    uint64_t value[FIGURE_COUNT], least[FIGURE_COUNT], most[FIGURE_COUNT];
    bool lacks[FIGURE_COUNT];    /* it was not measured, and its value is 0 */
    char *methods[FIGURE_COUNT]; /* how it was measured, where that can differ; or NULL */
    bool has_objects;            /* that a census could count; not stored */
    char *why_no_lost;           /* follows "because"; not stored */
    bool hides_blocks;           /* much of its memory is not seen as blocks, so `resident` is gated */
    /* With `is_moment`, its peak is what was live at `moment_ns`. None of these is stored. */
    bool is_moment, is_same_run_as_base;
    uint64_t moment_ns;
    struct gate gate;
    GPtrArray *conditions; /* sorted strings: the settings and runtime versions that the figures depend on */
    bool has_random_addresses;
    GPtrArray *warnings; /* sentences: what the recording could not see */
    GPtrArray *paths;    /* struct call_path */
    GArray *lines;       /* struct heavy_line */
};

struct benchmark *benchmark_new(const char *name);
void benchmark_add_condition(struct benchmark *benchmark, const char *condition);
/* Takes the call paths and the lines of the figures in [first, end) from another benchmark. */
void benchmark_copy_places(struct benchmark *benchmark, const struct benchmark *from, int first, int end);
bool benchmark_is_over_budget(const struct benchmark *benchmark, enum gated_figure figure);

/* Results are an array of benchmarks. */
GPtrArray *results_new(void);
struct benchmark *results_find(const GPtrArray *results, const char *name);

bool results_write(const GPtrArray *results, const char *path, GError **error);
GPtrArray *results_read(const char *path, GError **error);
/* Any bytes may be given. `path` is for messages. */
GPtrArray *results_parse(const char *text, size_t size, const char *path, GError **error);
