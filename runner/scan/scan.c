#include "runner/scan/scan.h"

#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/figures.h"
#include "base/files.h"
#include "base/page_runs.h"
#include "base/processes.h"
#include "common/proc_status.h"
#include "runner/scan/holders.h"
#include "runner/scan/memory.h"
#include "runner/scan/remote.h"
#include "runner/scan/room.h"
#include "runner/scan/tracee.h"

enum { ROOM_BYTES_MIN = 16 << 20, RESIZE_TRIES = 200, RESIZE_PAUSE_US = 200 };

struct scan {
    struct run_control *control;
    uint64_t desk;
    uint32_t turn;
    struct capture capture;
    GArray *stopped; /* struct thread_state */
    _Atomic uint32_t is_over;
};

static uint64_t now(const struct scan *scan) { return clock_ticks(scan->control->use_counter); }

static void *beat(void *data) {
    struct scan *scan = data;
    for (; !scan->is_over; sys_wait_on(&scan->is_over, 0, (uint64_t)SCAN_BEAT_MS * NS_PER_MS))
        scan->control->scan.beat_ns = clock_ticks(false);
    return NULL;
}

/* A scanner that was killed has left its request standing. */
static void post_request(struct scan *scan) {
    struct scan_board *board = &scan->control->scan;
    if (board->turn % 2) sys_signal(&board->turn);
    board->process = scan->capture.process;
    bool has_graphs = scan->capture.desk.holders && !scan->capture.desk.skips_holders;
    board->room = has_graphs ? MIN(scan->capture.room, room_within(scan->capture.proc_id)) : 0;
    board->beat_ns = clock_ticks(false);
    sys_signal(&board->turn);
    scan->turn = board->turn;
}

static void withdraw_request(struct scan *scan) {
    if (scan->control->scan.turn == scan->turn) sys_signal(&scan->control->scan.turn);
}

/* In the middle of a realloc, the recording has no block for the contents. So the thread gets to finish it.
 */
static int stop_thread(struct scan *scan, uint32_t tid) {
    struct thread_state state;
    struct captured_thread thread;
    for (int tries = 1;; tries++) {
        int error = tracee_stop((pid_t)tid, &state);
        if (error) return error;
        thread = (struct captured_thread){0};
        thread_describe(&state, &thread);
        bool is_resizing = false;
        remote_read(tid, thread.thread_pointer + (uint64_t)scan->capture.desk.resizing_offset, &is_resizing,
                    1);
        if (!is_resizing || tries == RESIZE_TRIES) break;
        tracee_release(&state);
        g_usleep((gulong)RESIZE_PAUSE_US * (gulong)tries / 4);
    }
    g_autofree char *id = g_strdup_printf("%u", tid), *name = remote_file(tid, "comm");
    uint64_t inner = tid;
    proc_status_number(id, "NSpid", &inner);
    thread.tid = (uint32_t)inner;
    g_strlcpy(thread.name, name ? g_strchomp(name) : "", sizeof thread.name);
    g_array_append_val(scan->stopped, state);
    g_array_append_val(scan->capture.threads, thread);
    return 0;
}

/* A thread that still runs can start another. */
static bool stop_all(struct scan *scan) {
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    for (guint before = G_MAXUINT; before != g_hash_table_size(tried);) {
        before = g_hash_table_size(tried);
        g_autoptr(GArray) threads = remote_threads(scan->capture.proc_id);
        for (guint i = 0; i < threads->len; i++) {
            uint32_t tid = g_array_index(threads, uint32_t, i);
            int error = g_hash_table_add(tried, GUINT_TO_POINTER(tid)) ? stop_thread(scan, tid) : 0;
            if (!error || error == -ESRCH) continue;
            g_autofree char *reason = tracee_explain(tid, error, TO_SCAN);
            return capture_skip(&scan->capture, "%s", reason);
        }
    }
    if (!scan->stopped->len) return capture_skip(&scan->capture, "it has ended");
    scan->capture.proc_id = (uint32_t)g_array_index(scan->stopped, struct thread_state, 0).tid;
    return true;
}

static bool is_same_process(struct scan *scan) {
    struct capture *capture = &scan->capture;
    return (remote_read(capture->proc_id, scan->desk, &capture->desk, sizeof capture->desk) &&
            capture->desk.identity == scan_identity(scan->control->started_wall_ns, capture->process)) ||
           capture_skip(capture, "it has ended");
}

static void read_while_stopped(void *context) {
    struct scan *scan = context;
    g_autoptr(GArray) graph_ranges = g_array_new(FALSE, FALSE, sizeof(struct page_run));
    if (stop_all(scan) && is_same_process(scan)) {
        scan->capture.stopped = now(scan);
        if (holders_read(&scan->capture, scan->desk, scan->turn, graph_ranges))
            memory_read(&scan->capture, graph_ranges);
    }
    /* No later event may share the time of an earlier one. */
    run_end_held_time(scan->control);
    withdraw_request(scan);
    for (guint i = 0; i < scan->stopped->len; i++)
        tracee_release(&g_array_index(scan->stopped, struct thread_state, i));
}

static void read_process(struct scan *scan) {
    struct capture *capture = &scan->capture;
    capture->room = room_beside(capture->proc_id);
    if (!capture_has_room(capture, ROOM_BYTES_MIN)) return;
    post_request(scan);
    GThread *heart = g_thread_new("beat", beat, scan);
    if (capture->desk.holders && strchr("Tt", remote_state(capture->proc_id)))
        warn(capture->notes, "A runtime's objects have no paths, because the process was stopped.");
    else
        holders_gather(capture, scan->desk, scan->turn);
    with_tracer(read_while_stopped, scan);
    sys_signal(&scan->is_over);
    g_thread_join(heart);
}

/* Reading a process takes the same right as stopping it. Returns 0 or -errno. */
static int find_process(struct scan *scan, struct running_process target) {
    uint32_t proc_id = proc_is_own() ? proc_find(target.pid, target.pid_namespace) : 0;
    g_autoptr(GArray) threads = remote_threads(proc_id);
    if (!threads->len) return -ESRCH;
    scan->capture.proc_id = g_array_index(threads, uint32_t, 0);
    return is_same_process(scan) ? 0 : errno == EPERM || errno == ENOSYS ? -errno : -ESRCH;
}

/* One scan at a time uses the board. */
static int take_turn(const char *run_folder) {
    g_autofree char *path = g_build_filename(run_folder, "scanning", NULL);
    int lock = open(path, O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    file_give_to_folders_owner(path);
    if (lock >= 0) flock(lock, LOCK_EX);
    return lock;
}

enum scan_outcome scan_process(const char *run_folder, struct running_process target, bool stores_refusal,
                               GError **error) {
    struct run run;
    int problem = run_open(run_folder, &run), lock = problem ? -1 : take_turn(run_folder);
    if (lock < 0) {
        fail(error, "cannot scan the run in %s: %s", run_folder, g_strerror(problem ? -problem : errno));
        return SCAN_FAILED;
    }
    /* If memory runs out after all, the kernel is to take the scanner and not the program. */
    g_file_set_contents_full("/proc/self/oom_score_adj", "1000", -1, G_FILE_SET_CONTENTS_NONE, 0, NULL);
    g_autoptr(GArray) stopped = g_array_new(FALSE, FALSE, sizeof(struct thread_state));
    struct scan scan = {.control = run.control, .desk = target.desk, .stopped = stopped};
    capture_init(&scan.capture);
    scan.capture.process = target.id;
    scan.capture.began = now(&scan);
    errno = 0;
    int refusal = find_process(&scan, target);
    if (refusal) {
        g_free(scan.capture.why_skipped);
        scan.capture.why_skipped = tracee_explain(scan.capture.proc_id, refusal, TO_SCAN);
    } else {
        read_process(&scan);
    }
    scan.capture.resumed = now(&scan);
    enum scan_outcome outcome = SCAN_FORBIDDEN;
    if (!refusal || refusal == -ESRCH || stores_refusal)
        outcome = symbolizer_store_scan(run_folder, &scan.capture, error) ? SCAN_STORED : SCAN_FAILED;
    capture_deinit(&scan.capture);
    run.control->scan.beat_ns = 0;
    close(lock);
    munmap(run.control, sizeof *run.control);
    return outcome;
}
