/*
 * The files that scans leave in a run, `scan-<process>-<ticks>`, each writer beside its reader. A file is two
 * zstd frames: a header, and a forest of steps. Numbers are varints, and strings end in a NUL.
 *
 *     header: process, began, stopped, ended, is_at_exit, why_skipped, why_no_lost, count, that many notes
 *     forest: count, that many labels; then steps, to the end
 *     step:   kind, distance back to its parent or 0, edge, type, and unless it is plain its key, as a zigzag
 *             difference from the last one
 */
#pragma once

#include <glib.h>

#include "common/cursor.h"

/* The root of what a scan found no path to, and does not call lost. */
#define NO_REFERENCE "[no reference found]"

/* It owns its strings. An empty reason is NULL. */
struct scan {
    uint32_t process;
    /* Ticks. The memory is as it was at `stopped`, and the process waited from `began` to `ended`. */
    uint64_t began, stopped, ended;
    bool is_at_exit;
    char *why_skipped, *why_no_lost; /* both follow "because" */
    GPtrArray *notes;
    char *path;
};

enum step_kind {
    STEP_PLAIN,     /* a root, or an object that the recording does not know */
    STEP_BLOCK,     /* without a type, it goes by the function that allocated it */
    STEP_PART,      /* a block that is the memory of the step before, and has no name of its own */
    STEP_OBJECT,    /* the same for a sampled object whose key is its number */
    STEP_LOST_HEAD, /* a block that nothing points to */
    STEP_LOST_BELOW,
    STEP_KIND_COUNT,
};

/* Steps and labels are numbered from 1, and 0 is none. A parent comes before its children. */
struct scan_step {
    enum step_kind kind;
    uint32_t parent, edge, type;
    uint64_t key; /* a block's address, as its events have it */
};

/* The readable headers (`struct scan`) in order of time. The others become warnings. */
GArray *scans_list(const char *run_folder, GPtrArray *warnings);

struct forest_writer {
    GHashTable *label_numbers;
    GString *labels, *steps;
    uint32_t step_count;
    uint64_t last_key;
};

void forest_writer_init(struct forest_writer *writer);
void forest_writer_deinit(struct forest_writer *writer);
/* 0 for NULL and for an empty text. */
uint32_t forest_label(struct forest_writer *writer, const char *text);
uint32_t forest_add(struct forest_writer *writer, struct scan_step step);
bool scan_write(const char *run_folder, const struct scan *scan, const struct forest_writer *forest,
                GError **error);

struct forest_reader {
    GBytes *bytes;
    GPtrArray *labels; /* by number; they lie in the bytes */
    struct cursor steps;
    uint32_t step_count;
    uint64_t last_key;
};

/* Fails if the file is damaged, and must still be deinitialised. */
bool forest_reader_init(struct forest_reader *reader, const struct scan *scan);
void forest_reader_deinit(struct forest_reader *reader);
/* Returns false at the end, and at damage, which fails `steps`. */
bool forest_read(struct forest_reader *reader, struct scan_step *out);
