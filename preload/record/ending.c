#include "preload/record/ending.h"

#include <stdio.h>

#include "preload/process/isolated_call.h"
#include "preload/process/libc.h"
#include "preload/process/other_threads.h"
#include "preload/process/run_folder.h"
#include "preload/process/sandbox.h"
#include "preload/record/residency.h"
#include "preload/record/rings.h"
#include "preload/record/scanning.h"
#include "preload/record/start.h"

enum {
    PATIENCE_MS = 4000, /* the collector gives up its work well before this */
    THREADED_PATIENCE_MS = 10,
};

static int find_folder(void *unused) {
    (void)unused;
    struct run run;
    return run_folder_find(&run);
}

/* A command ends after its children, or else whoever waits for it cannot count on a final folder anyway. */
static bool may_be_last(void) {
    const struct run_control *control = process.run.control;
    return run_has_collector(control) && process.identity.pid != control->awaited_pid &&
           (process.started_the_run || !rings_have_owner((uint32_t)SYS_CALL(SYS_getppid)));
}

/*
 * libc would do this next. It can free memory, and the program's output must not wait. Returns whether other
 * threads may be halted: musl goes on to lock every stream, and a halted thread would never let go of one.
 */
static bool flush_streams(void) {
#if ON_MUSL
    if (other_threads_may_exist()) return false;
    fflush(NULL);
#else
    fcloseall();
#endif
    return true;
}

static void end(bool flushes_streams) {
    if (!flushes_streams) residency_await_sample();
    scanning_at_exit(NULL);
    bool waits = may_be_last();
    if (waits && flushes_streams) waits = flush_streams();
    record_clock();
    record_metadata(&(struct metadata){.kind = METADATA_EXIT});
    /* A program that never filled a ring has not noticed yet. */
    if (process.started_the_run && isolated_call(find_folder, NULL) == RUN_REMOVED) recorder_report_removal();

    /* Threads that went on running would meet destroyed objects, or do what the exit was meant to prevent. */
    if (!waits || !other_threads_halt()) return;
    recorder_stop();
    current_thread.has_closed_the_run = true;
    struct question question = {ASK_TO_FINISH, process.identity.pid, process.identity.pid_namespace};
    run_ask(process.run.control, question, PATIENCE_MS);
}

/* Other threads still run, so they must not get much longer than they would have had. */
static bool is_recorded(void) {
    if (!process_ready()) return false;
    sandbox_check_now(is_single_threaded() ? SANDBOX_PATIENCE_MS : THREADED_PATIENCE_MS);
    return true;
}

void process_end_after_handlers(int status, void *unused) {
    (void)status, (void)unused;
    if (!is_recorded()) return;
    if (!process_is_vfork_child()) end(true);
}

void process_end_abruptly(void) {
    if (!is_recorded()) return;
    /* A vfork child must not be taken for its parent, so a process that cannot tell says nothing. */
    if (sys_getpid() == (int)process.identity.pid) end(false);
}
