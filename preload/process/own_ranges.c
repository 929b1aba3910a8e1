#include "preload/process/own_ranges.h"

#include <stdatomic.h>

#include "common/sys.h"

enum { PENDING_MAX = 64 };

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

void own_ranges_init(void) {
    extern HIDDEN const char __bss_start[], _end[]; /* NOLINT(bugprone-reserved-identifier): the linker's */
    note_own_range((uint64_t)__bss_start, (uint64_t)_end);
    sys_on_private_map = note_own_range;
}

bool own_ranges_take(struct range *out) {
    for (size_t i = 0; i < PENDING_MAX; i++) {
        uint64_t end = pending[i].end ? atomic_exchange(&pending[i].end, 0) : 0;
        if (!end) continue;
        out->start = atomic_exchange(&pending[i].start, 0);
        out->size = end - out->start;
        return true;
    }
    return false;
}
