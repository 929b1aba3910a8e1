#include "preload/record/residency.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "preload/process/sandbox.h"

enum { PATIENCE_MS = 100, NOTABLE_FAULTS = 512, NOTABLE_KIB = 2048 };

static void ask_for_sample(void) {
    run_ask(process.run.control,
            (struct question){ASK_TO_SAMPLE, process.identity.pid, process.identity.pid_namespace},
            PATIENCE_MS);
}

void residency_note_unseen(const void *start, size_t size) {
    record_metadata(&(struct metadata){.kind = METADATA_RANGE,
                                       .range = {RANGE_UNSEEN, (uint64_t)start, (uint64_t)start + size}});
    /* The first touch comes at once. */
    if (!atomic_exchange(&process.has_unseen_pages, true)) ask_for_sample();
}

void residency_await_sample(void) {
    static _Atomic long faults, most_kib;
    struct rusage usage = {0};
    sandbox_check();
    SYS_CALL(SYS_getrusage, RUSAGE_SELF, &usage);
    /* A fault can bring a huge page. The highest RSS alone is no guide, as an exec inherits it. */
    long new_faults = labs(usage.ru_minflt - faults);
    bool has_moved = new_faults >= NOTABLE_FAULTS || (faults && usage.ru_maxrss - most_kib >= NOTABLE_KIB);
    bool is_command = process.started_the_run || process.identity.pid == process.run.control->awaited_pid;
    if (!has_moved && (faults || !is_command)) return;
    faults = usage.ru_minflt;
    most_kib = usage.ru_maxrss;
    ask_for_sample();
}

static _Atomic uint64_t exit_held_from;

void residency_hold_exit(void) {
    if (!process.desk.exiting_tid) exit_held_from = ticks_now();
}

uint64_t residency_exit_held_from(void) { return exit_held_from; }
