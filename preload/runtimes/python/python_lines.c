#include "preload/runtimes/python/python_lines.h"

#include <sys/single_threaded.h>

#include "common/events.h"
#include "common/hash.h"
#include "preload/record/recorder.h"
#include "preload/runtimes/python/python_api.h"

enum { CACHE_BITS = 12, READER_WAIT_US = 100, READER_WAITS_MAX = 10000 };

THREAD_LOCAL struct python_call *python_innermost_call;

static atomic_bool stopped;
static _Atomic uint32_t readers;

/* Finding a line means decoding the code's table from its start. Threads share this; `check` shows a torn
 * entry. */
static struct cached_line {
    _Atomic uint64_t check; /* trampoline ^ value */
    _Atomic uint64_t value; /* offset << 32 | line */
} cache[1 << CACHE_BITS];

static uint32_t running_line(const struct python_call *call) {
    /* From 3.12 on a frame is cleared, which can run destructors, before its evaluation returns. */
    if (!call->code || python_frame_code(call->frame) != call->code) return 0;
    uint32_t offset = (uint32_t)python_frame_offset(call->frame, call->code);
    struct cached_line *entry = &cache[hash_index(call->trampoline << 12 ^ offset, CACHE_BITS)];
    uint64_t value = atomic_load_explicit(&entry->value, memory_order_relaxed);
    if (value >> 32 == offset &&
        (atomic_load_explicit(&entry->check, memory_order_relaxed) ^ value) == call->trampoline)
        return (uint32_t)value;

    int line = python_line_at(call->code, (int)offset);
    value = (uint64_t)offset << 32 | (uint32_t)(line > 0 && line < LINE_LIMIT ? line : 0);
    atomic_store_explicit(&entry->value, value, memory_order_relaxed);
    atomic_store_explicit(&entry->check, call->trampoline ^ value, memory_order_relaxed);
    return (uint32_t)value;
}

/* Coroutine libraries in C can leave the list pointing at a stack that is not in use. */
static bool is_in_use(const struct python_call *call, uint64_t above) {
    return (uint64_t)call > above && (uint64_t)call < current_thread.bounds.top &&
           (uint64_t)call->line_slot > above && call->line_slot < (const uint64_t *)call &&
           is_line_word(*call->line_slot);
}

static void set_lines(uint64_t sp, bool readable) {
    for (struct python_call *call = python_innermost_call; is_in_use(call, sp); call = call->caller) {
        *call->line_slot = LINE_WORD_TAG | (readable ? running_line(call) : 0);
        if (readable && call->caller_is_current) break;
        call->caller_is_current = true;
        sp = (uint64_t)call;
    }
}

void python_lines_update(uint64_t sp) {
    if (!python_innermost_call || stopped || !stack_bounds_hold(&current_thread.bounds, sp)) return;
    bool alone = __libc_single_threaded;
    if (!alone) readers++;
    set_lines(sp, alone || !python.is_finalizing());
    if (!alone) readers--;
}

void python_lines_forget_code(void *trampoline) {
    struct python_call *call = python_innermost_call;
    if (!stopped && is_in_use(call, (uint64_t)&call) && call->trampoline == (uint64_t)trampoline)
        call->code = NULL;
}

void python_lines_stop(void) {
    if (!atomic_exchange(&stopped, true)) set_lines(current_thread.bounds.low, false);
}

void python_lines_await_readers(void) {
    for (int waits = 0; readers && waits < READER_WAITS_MAX; waits++) sys_sleep_us(READER_WAIT_US);
}

void python_lines_after_fork(void) { readers = 0; }
