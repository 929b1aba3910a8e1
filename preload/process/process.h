/* This process's part in the run. record/start.c fills it in. */
#pragma once

#include <pthread.h>

#include "common/ring_file.h"
#include "preload/base.h"

struct process {
    /*
     * Points to a number that tells this process from its parent. The kernel zeroes it in a forked child,
     * even one made by a bare clone. It is 0 as well before the start.
     */
    _Atomic uint32_t *epoch;
    _Atomic enum { CLOCK_BY_KERNEL, CLOCK_BY_COUNTER, CLOCK_BY_ESTIMATE } clock;
    struct settings settings;
    struct process_identity identity;
    struct range own_code;
    _Atomic uint32_t threads; /* the last serial number given out */
    _Atomic uint32_t pauses;  /* not 0: allocations are left out */
    _Atomic uint32_t open_regions;
    _Atomic uint64_t unplaced_at; /* the time of its last METADATA_UNPLACE, or 0 */
    atomic_bool has_unseen_pages; /* it has mapped PAGES_UNSEEN or PAGES_POOL */
    atomic_bool stopped;
    atomic_bool is_attaching; /* so no other thread starts to record yet */
    enum { NOT_STARTED, STARTING, STARTED } phase;
    bool is_running; /* the start-up is over, so the program may have confined itself */
    bool started_the_run;
    struct run run;
    struct scan_desk desk;
    char own_path[PATH_MAX]; /* this library's, or empty */
};

extern HIDDEN struct process process;
extern HIDDEN struct range loader_code; /* where its calls come from */

#if !ON_MUSL
#define process_stack_end __libc_stack_end
#endif
extern void *process_stack_end; /* points at the kernel's argc, argv and envp */

/* How much of `own_path` is the folder that memtrack's other files are found from, with its slash; or 0. */
size_t process_home_length(void);

/* The environment as it is now, even before libc has set `environ`. */
char **process_environment(void);
/* The arguments that the program started with, ending in NULL. */
char **process_arguments(void);

bool address_is_readable(uint64_t address);

/* It makes no system call, unless glibc is older than 2.34 and the program started without libpthread. */
uint32_t thread_id_of(pthread_t thread);

/* A vfork child runs in its parent's memory. False where the program has forbidden the calls that would tell.
 */
bool process_is_vfork_child(void);

/* The caller's own pid, also in a vfork child. */
uint32_t process_current_pid(void);

/* False in a forked child too, until it has started again. */
INLINE bool process_records(void) { return process.phase == STARTED && !process.stopped && *process.epoch; }
