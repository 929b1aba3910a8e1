/* The whole way from an open profile to a result. */
#pragma once

#include "symbolizer/analysis/instant.h"
#include "symbolizer/analysis/result.h"
#include "symbolizer/unwind/walker.h"

/* A zeroed one asks for everything. */
struct analysis_options {
    enum { COUNT_ALL, COUNT_HEAP, COUNT_MAPPED, COUNT_OBJECTS } memory;
    uint32_t pid;
    const char *thread; /* a tid or a name */
    const char *region;
    uint64_t from_ns, to_ns; /* since the start of the run */
    uint64_t last_ns;        /* not 0: the window starts this long before the end, or before now */
    struct instant at;       /* that stands for the peak */
    bool all_frames, with_history;
    bool with_resident, with_retainers; /* such an analysis cannot be saved */
    uint64_t history_ns;                /* not 0: the length of the history */
    bool keeps_pages_whole;             /* does not divide them among their objects */
    char **search_paths;                /* for source maps */
    char **skipped;                     /* patterns for the names of more wrappers, or NULL */
    struct walker_options walker;
    void (*progress)(const char *stage, double fraction);
};

/*
 * An analysis goes in steps, and belongs to one thread. The profile, the store and the strings of the options
 * must outlast it.
 */
struct analysis;

struct analysis *analysis_new(const struct profile *profile, struct module_store *store,
                              const struct analysis_options *options, GError **error);
/* Goes on from what `analysis_save` returned, for the same run and options. The run may have grown since. */
struct analysis *analysis_restore(const struct profile *profile, struct module_store *store,
                                  const struct analysis_options *options, GBytes *saved, GError **error);
void analysis_free(struct analysis *analysis);

/* Takes the events up to and including `until`, in ticks, but none that the options leave out at the end. */
void analysis_advance(struct analysis *analysis, uint64_t until);
GBytes *analysis_save(struct analysis *analysis);
/* See `replay_list_needed`. */
void analysis_list_needed(const struct analysis *analysis, GHashTable *first_needed);
/* Counts what is live now as leaked, names the stacks, and frees the analysis. */
struct result *analysis_finish(struct analysis *analysis);
