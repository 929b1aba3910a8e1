/* What a scanner has read of a stopped process. It lives only in the scanner's memory, and owns all its
 * parts. */
#pragma once

#include "base/areas.h"
#include "base/pointers.h"
#include "common/registers.h"
#include "common/scan.h"

enum { THREAD_WORDS_MAX = 96 };

struct captured_thread {
    uint32_t tid; /* in the process's own namespace */
    char name[16];
    struct registers registers;
    uint64_t link_register, thread_pointer;
    uint32_t red_zone;                      /* the bytes below its stack pointer that can be in use */
    uint64_t other_words[THREAD_WORDS_MAX]; /* the registers that have no slot */
};

struct captured_graph {
    struct graph_node *nodes;
    uint32_t node_count;
    char *labels; /* ends in a NUL */
    size_t label_bytes;
};

struct capture {
    uint32_t process; /* its id in the run */
    uint32_t proc_id; /* a name in /proc that leads to its files */
    struct scan_desk desk;
    /* In the run's ticks: when it was asked, when all its threads stood still, and when they went on. */
    uint64_t began, stopped, resumed;
    uint64_t room; /* how many bytes the scan may use */

    char *maps;
    GArray *areas; /* or NULL */
    uint64_t break_start;
    struct pointers pointers;
    GArray *threads, *graphs;

    char *why_skipped; /* follows "because"; or NULL */
    GPtrArray *notes;  /* sentences on what it lacks */
};

void capture_init(struct capture *capture);
void capture_deinit(struct capture *capture);

/* Sets the first reason, and returns false. */
bool capture_skip(struct capture *capture, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Whether the scan's own memory, with so many bytes more, is within its room. If not, it is skipped. */
bool capture_has_room(struct capture *capture, uint64_t more);
