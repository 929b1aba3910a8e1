/* A result cut down to what a page can hold. The lightest parts are merged, so every total stays exact. */
#pragma once

#include "symbolizer/analysis/result.h"

/* In place of an index: it stands for everything that was not kept. */
#define DIGEST_MERGED UINT32_MAX

/* What a site has to do with a runtime's pages, which the page divides anew for each range of time. */
enum digest_part { DIGEST_OWN, DIGEST_PAGES, DIGEST_OBJECTS, DIGEST_REMAINDER };

/* The sites that share a kept node, thread, place, part and kind of memory. */
struct digest_entry {
    uint32_t node, thread; /* indices into the digest's arrays */
    uint32_t place;        /* as a `struct blame` numbers it, or DIGEST_MERGED */
    uint32_t index;
    enum digest_part part;
    enum memory_kind memory;
    bool is_estimate;
    uint64_t value[METRIC_COUNT];
    struct site_details details;
};

/* Indices into the result's arrays, or DIGEST_MERGED. */
struct digest_thread {
    uint32_t thread, process;
};

struct digest {
    GArray *nodes;      /* struct call_node; the frame is the result's, or DIGEST_MERGED */
    GArray *threads;    /* struct digest_thread */
    GPtrArray *entries; /* struct digest_entry */
    GPtrArray *cohorts; /* struct cohort, whose `site` is an index into `entries` */
};

/* A result's nodes, places and threads, by falling weight. */
struct ranking;

/* The frames in the set `favoured` come first among the places. */
struct ranking *ranking_new(const struct result *result, GHashTable *favoured);
void ranking_free(struct ranking *ranking);

/* Keeps at most the part `detail`, in (0, 1], of the usual limits. NULL if that still leaves too much. */
struct digest *digest_new(const struct ranking *ranking, double detail);
void digest_free(struct digest *digest);
