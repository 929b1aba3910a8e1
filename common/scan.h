/*
 * How a scanner and a recorded process work together. The scanner puts its request on the run's board, which
 * is shared memory. It learns the rest by reading the process's desk from outside, and never writes there.
 *
 * A runtime's objects can only be walked from inside. So each heap of a runtime has a holder, whose thread
 * builds a graph of that heap and then holds it still, until the scanner has read it or has died.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/sys.h"

enum { SCAN_BEAT_MS = 100, SCAN_SILENCE_MS = 1500, SCAN_PROBLEM_BYTES = 256 };

struct scan_board {
    _Atomic uint64_t beat_ns; /* when a scanner last showed that it is alive, or 0 */
    _Atomic uint64_t room;    /* how many bytes the process may use for its graphs */
    _Atomic uint32_t process; /* the id of the one that is asked */
    _Atomic uint32_t turn;    /* a futex; odd while the request stands */
    /* Whom a process names to Yama, which then lets that process and its descendants scan it. */
    _Atomic uint32_t tracer_pid, tracer_namespace;
};

static inline bool scan_board_is_attended(const struct scan_board *board) {
    uint64_t beat = board->beat_ns;
    return beat && sys_coarse_ns() < beat + (uint64_t)SCAN_SILENCE_MS * NS_PER_MS;
}

/* One object, with the reference that a search from the roots came to it by. */
struct graph_node {
    uint64_t address; /* or 0 */
    uint32_t parent;  /* an earlier node's index plus one, or 0 for a root */
    uint32_t bytes;   /* from its address on, in which it can point to blocks that it owns */
    /* Offsets into the labels, or 0: the name of the reference, and what kind of object it is. */
    uint32_t edge, type;
};

struct scan_holder {
    _Atomic uint64_t next;
    _Atomic uint32_t begun_turn, held_turn;
    /* These are set while it is held. */
    uint64_t nodes, node_count;
    uint64_t labels, label_bytes;
    char problem[SCAN_PROBLEM_BYTES]; /* a sentence, or empty */
};

struct scan_desk {
    uint64_t identity;        /* see `scan_identity` */
    _Atomic uint64_t holders; /* the first struct scan_holder */
    /* A function that asks them from a new thread. Any thread that holds no lock of libc's can call it. */
    uint64_t ask_holders;
    _Atomic uint32_t asked_turn;
    _Atomic uint32_t is_confined;   /* a seccomp filter would not let it start that thread */
    _Atomic uint32_t exiting_tid;   /* the thread that waits for the scan at exit, or 0 */
    _Atomic uint32_t skips_holders; /* it exits in a way that leaves its runtime in no state to be walked */
    int64_t resizing_offset;        /* from a thread's pointer to a byte that is set while it moves a block */
    uint64_t environment, environment_bytes; /* the array that the preload made for the program */
    _Atomic uint64_t detach; /* a function like `ask_holders` that ends an attachment; 0 once it has */
};

/* Tells a process from any other that has come to have its pid. */
static inline uint64_t scan_identity(uint64_t run_started_wall_ns, uint32_t process) {
    return run_started_wall_ns + process;
}
