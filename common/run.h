/*
 * A run is one command and all its descendants. It has a folder, `<profile>/runs/<number>`, and in it a
 * control file that every process of the run and its collector map shared. Nothing here allocates, and
 * nothing keeps a descriptor open. Functions that can fail return 0 or -errno.
 */
#pragma once

#include <limits.h>
#include <stdatomic.h>

#include "common/clock.h"
#include "common/mailbox.h"
#include "common/metadata.h"
#include "common/scan.h"
#include "common/settings.h"
#include "common/text.h"

enum { PROFILE_FORMAT_VERSION = 2 };

#define RUNS_FOLDER "runs"
#define RUN_CONTROL_FILE "run"
#define RUN_MAGIC "memtrack"

enum loss_cause {
    LOSS_NO_RING,   /* the thread could not get a ring */
    LOSS_RING_FULL, /* nobody could drain its ring */
    LOSS_NESTED,    /* signal handlers interrupted each other too deeply */
    LOSS_METADATA,  /* metadata, not events */
    LOSS_AFTER_END, /* an exit handler ran after the profile was closed */
    LOSS_SAMPLE,    /* there was no memory to remember a sampled block */
    LOSS_CAUSE_COUNT,
    LOSS_CAUSES_MAX = 16,
};

static inline bool loss_has_errno(enum loss_cause cause) {
    return cause == LOSS_NO_RING || cause == LOSS_RING_FULL || cause == LOSS_METADATA;
}

/* What a `loss_errno` of ENOENT means. */
#define RUN_HIDDEN_TEXT "the program has put the folder out of its own reach, as chroot does"

/* What `memtrack bench` asks of the objects' samplers. Each number from CENSUS_ON up starts a new count. */
enum census_state { CENSUS_OFF, CENSUS_IDLE, CENSUS_ON };

/* Of a run that `memtrack attach` has made. */
enum attachment { ATTACHMENT_NONE, ATTACHMENT_ASKED, ATTACHMENT_RECORDING, ATTACHMENT_ENDED };

/* Of a run with a limit on its size. Events wait in their rings unless there is room, and in a full run they
 * are lost. */
enum fullness { RUN_HAS_ROOM, RUN_AWAITS_ROOM, RUN_IS_FULL };

struct run_control {
    char magic[8];
    uint32_t version;
    uint16_t machine; /* EM_* */
    uint8_t use_counter;
    uint8_t unwind; /* enum unwind_mode */
    uint64_t stack_size, sample_bytes;
    uint64_t started_wall_ns;
    struct clock_point origin;
    uint64_t output_hash; /* a descendant that is given another MEMTRACK_OUTPUT starts its own run */

    _Atomic uint64_t lost[LOSS_CAUSES_MAX];
    _Atomic uint64_t collector_beat_ns; /* when a collector last could write; 0 without one */
    _Atomic uint64_t closed_chunks;     /* how many the rings of removed ring files came to */
    _Atomic uint32_t loss_errno;
    _Atomic uint32_t loss_reported;
    _Atomic uint32_t processes;         /* the last process id given out; they start at 1 */
    _Atomic uint32_t newest_ring_file;  /* where new threads look for a ring */
    _Atomic uint32_t closed_ring_files; /* ring files below this number take no new owners */
    _Atomic uint32_t forks_pending;     /* children that have no ring yet, which the collector waits for */
    _Atomic uint32_t doorbell;          /* a futex that wakes the collector */
    _Atomic uint32_t awaited_pid;  /* a command whose runner waits for the collector, so that it need not */
    _Atomic uint32_t is_finishing; /* the collector has seen the last process end */
    _Atomic uint32_t census;       /* enum census_state */
    _Atomic uint32_t own_metadata_drains; /* by the processes, so that the collector may not have seen them */
    uint32_t keeps_raw;
    struct mailbox mailbox;
    struct scan_board scan;
    _Atomic uint64_t attacher_beat_ns;
    _Atomic uint32_t attachment;  /* enum attachment */
    _Atomic uint32_t is_detached; /* no process records any more, so the collector may finish */
    uint64_t max_size;            /* or 0 */
    _Atomic uint32_t fullness;    /* enum fullness */
    uint8_t apart[4];             /* keeps the next out of the cache lines that are often written */
    _Atomic uint64_t sole_thread; /* see preload/process/ticks.h; every event reads it */
};

/* Makes the run's next event take the exact time. */
static inline void run_end_held_time(struct run_control *control) { control->sole_thread = 0; }

struct run {
    struct run_control *control;
    uint64_t device, inode; /* of the control file: a folder can be renamed, and another take its name */
    char folder[PATH_MAX];  /* absolute, unless it is the working directory */
};

/* Makes the profile folder if it is missing, and a new run in it. */
int run_create(const struct settings *settings, struct run *out);
int run_open(const char *folder, struct run *out);

/* Starts a path with `<run folder>/<name>`. */
struct text run_path(const struct run *run, const char *name, char buffer[PATH_MAX]);
/* Starts a path with the profile's folder and a slash. */
struct text run_profile_path(const struct run *run, char buffer[PATH_MAX]);

/* Where a process's perf map or jitdump is kept. */
const char *run_jit_path(const char *folder, uint32_t process, uint64_t serial, enum jit_file_kind kind,
                         char buffer[PATH_MAX]);

uint64_t run_output_hash(const char *output);

bool run_has_collector(const struct run_control *control);
/* Whether `memtrack attach` has made the run, and is still there to end it. */
bool run_is_attached(const struct run_control *control);

/* Asks the collector. Returns ANSWER_NONE if there is none, or if it does not answer in time. */
uint32_t run_ask(struct run_control *control, struct question question, uint64_t patience_ms);
