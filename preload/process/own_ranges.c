#include "preload/process/own_ranges.h"

#include <stdatomic.h>

#include "common/sys.h"

enum { PENDING_MAX = 64 };

/* One that finds no room shows as `[unknown]`. */
static struct pending { _Atomic uint64_t start, end; } mapped[PENDING_MAX], unmapped[PENDING_MAX];

static void note(struct pending *list, uint64_t start, uint64_t end) {
    for (size_t i = 0; i < PENDING_MAX; i++) {
        uint64_t none = 0;
        if (!atomic_compare_exchange_strong(&list[i].start, &none, start)) continue;
        list[i].end = end;
        return;
    }
}

/* A mapping that nobody has been told of yet is only forgotten. */
static void note_change(uint64_t start, uint64_t end, bool is_mapped) {
    for (size_t i = 0; !is_mapped && i < PENDING_MAX; i++) {
        uint64_t expected = end;
        if (mapped[i].start != start || !atomic_compare_exchange_strong(&mapped[i].end, &expected, 0))
            continue;
        mapped[i].start = 0;
        return;
    }
    note(is_mapped ? mapped : unmapped, start, end);
}

void own_ranges_init(void) {
    extern HIDDEN const char __bss_start[], _end[]; /* NOLINT(bugprone-reserved-identifier): the linker's */
    note(mapped, (uint64_t)__bss_start, (uint64_t)_end);
    sys_on_private_map = note_change;
}

static bool take(struct pending *list, struct range *out) {
    for (size_t i = 0; i < PENDING_MAX; i++) {
        uint64_t end = list[i].end ? atomic_exchange(&list[i].end, 0) : 0;
        if (!end) continue;
        out->start = atomic_exchange(&list[i].start, 0);
        out->size = end - out->start;
        return true;
    }
    return false;
}

bool own_ranges_take(struct range *out, bool *is_mapped) {
    *is_mapped = !take(unmapped, out);
    return !*is_mapped || take(mapped, out);
}
