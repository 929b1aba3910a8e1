#include "runner/collector/warden.h"

#include <dirent.h>
#include <glib.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/chunk.h"
#include "runner/collector/subcommand.h"

enum {
    LOOK_AGAIN_MS = 10,
    RETRY_MS = 1000,
    FAILURES_MAX = 3,
    TRIES_WHEN_FULL = 6,
    LOOSE_BYTES_MIN = 128 << 10,
    LOOSE_BYTES_MAX = 8 << 20, /* a report replays these, so they set its time */
    MARGIN_PART = 10,          /* for what is written between two looks */
};

struct warden {
    struct run_control *control;
    GThread *thread;
    _Atomic uint32_t is_over;
    GPid digester; /* or 0 */
    unsigned tries_when_full;
    unsigned failures;    /* in a row */
    uint64_t retry_at_ns; /* not 0: the program no longer waits for one */
};

struct usage {
    uint64_t all, loose, digest;
};

static struct usage measure(void) {
    struct usage usage = {0};
    DIR *entries = opendir(".");
    struct stat status;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        uint64_t bytes = fstatat(dirfd(entries), entry->d_name, &status, 0) || !S_ISREG(status.st_mode)
                             ? 0
                             : (uint64_t)status.st_blocks * S_BLKSIZE;
        if (chunk_file_is_loose(entry->d_name)) usage.loose += bytes;
        if (!strcmp(entry->d_name, DIGEST_FILE)) usage.digest = bytes;
        usage.all += bytes;
    }
    if (entries) closedir(entries);
    return usage;
}

/* A process of its own, so that the collector's memory stays flat. */
static void start_digester(struct warden *warden) {
    warden->digester = subcommand_start("digest", NULL);
    if (!warden->digester) warden->retry_at_ns = sys_deadline(RETRY_MS);
}

static void look(struct warden *warden) {
    int status;
    if (warden->digester && waitpid(warden->digester, &status, WNOHANG) > 0) {
        warden->digester = 0;
        warden->failures = status ? warden->failures + 1 : 0;
        warden->retry_at_ns = warden->failures >= FAILURES_MAX ? sys_deadline(RETRY_MS) : 0;
    }
    struct usage usage = measure();
    /* The next digest lies beside all the rest for a moment. */
    uint64_t limit = warden->control->max_size,
             needed = usage.all + usage.digest + usage.loose / 2 + limit / MARGIN_PART;
    /* A digest keeps some recent events, which another one can drop. */
    if (needed <= limit) warden->tries_when_full = 0;
    bool can_help =
        usage.loose >= LOOSE_BYTES_MIN || (needed > limit && warden->tries_when_full < TRIES_WHEN_FULL);
    bool starts = !warden->digester && can_help && sys_coarse_ns() >= warden->retry_at_ns &&
                  (needed + usage.loose > limit || usage.loose > LOOSE_BYTES_MAX);
    warden->tries_when_full += starts && needed > limit;
    bool has_hope =
        (starts || warden->digester) && !warden->retry_at_ns && warden->tries_when_full <= TRIES_WHEN_FULL;
    uint32_t fullness = needed <= limit ? RUN_HAS_ROOM : has_hope ? RUN_AWAITS_ROOM : RUN_IS_FULL;
    if (atomic_exchange(&warden->control->fullness, fullness) != fullness)
        sys_signal(&warden->control->doorbell);
    if (starts) start_digester(warden);
}

static void *watch(void *data) {
    struct warden *warden = data;
    for (; !warden->is_over; sys_wait_on(&warden->is_over, 0, (uint64_t)LOOK_AGAIN_MS * NS_PER_MS))
        look(warden);
    if (warden->digester && !kill(warden->digester, SIGKILL)) waitpid(warden->digester, NULL, 0);
    unlink(NEXT_DIGEST);
    warden->control->fullness = RUN_HAS_ROOM;
    return NULL;
}

struct warden *warden_new(struct run_control *control) {
    if (!control->max_size) return NULL;
    struct warden *warden = g_new0(struct warden, 1);
    warden->control = control;
    warden->thread = g_thread_new("warden", watch, warden);
    return warden;
}

void warden_free(struct warden *warden) {
    if (!warden) return;
    sys_signal(&warden->is_over);
    g_thread_join(warden->thread);
    g_free(warden);
}
