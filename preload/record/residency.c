#include "preload/record/residency.h"

#include <stdlib.h>
#include <sys/resource.h>

enum { PENDING_MAX = 64, PATIENCE_MS = 100, NOTABLE_FAULTS = 512, NOTABLE_KIB = 2048 };

/* One that finds no room shows as `[unknown]`. */
static struct { _Atomic uint64_t start, end; } pending[PENDING_MAX];

static void note_own_range(uint64_t start, uint64_t end) {
    for (size_t i = 0; i < PENDING_MAX; i++) {
        uint64_t none = 0;
        if (!atomic_compare_exchange_strong(&pending[i].start, &none, start)) continue;
        pending[i].end = end;
        return;
    }
}

void residency_init(void) {
    extern HIDDEN const char __bss_start[], _end[]; /* NOLINT(bugprone-reserved-identifier): the linker's */
    note_own_range((uint64_t)__bss_start, (uint64_t)_end);
    sys_on_private_map = note_own_range;
}

void residency_put_own_ranges(struct writer *writer) {
    for (size_t i = 0; i < PENDING_MAX; i++) {
        uint64_t end = pending[i].end ? atomic_exchange(&pending[i].end, 0) : 0;
        if (end)
            recorder_put_metadata(
                writer, &(struct metadata){.kind = METADATA_RANGE,
                                           .range = {RANGE_OWN, atomic_exchange(&pending[i].start, 0), end}});
    }
}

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
