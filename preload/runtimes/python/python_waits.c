#include "preload/runtimes/python/python_waits.h"

#include "common/hash.h"
#include "preload/arch/stubs.h"
#include "preload/process/rebind.h"
#include "preload/record/mappings.h"
#include "preload/record/start.h"
#include "preload/runtimes/python/python_api.h"

enum { CALLER_BITS = 8 };

static void *(*release_gil)(void);
static void (*take_gil)(void *state);

/* Counted only with sampling, where they are few. */
static _Atomic uint32_t worker_stacks;

static THREAD_LOCAL struct {
    bool is_recorded;
    uint64_t ticks; /* of one that is recorded only if it turns out to matter */
    uint64_t coarse_ns;
    uint32_t worker_stacks;
} wait;

void python_waits_note_worker(void) {
    if (process.settings.sample_bytes) worker_stacks++;
}

/* The standard library waits for files, sockets and locks all the time, and has no threads that work for it.
 */
static COLD bool is_in_extension(uint64_t address) {
    if (!mappings_lock()) return false;
    const struct link_map *object = loaded_object_at(address);
    bool is_extension = object && object != python.object && object != loaded_objects() &&
                        (!strstr(object->l_name, "/lib-dynload/") || strstr(object->l_name, "/_ctypes."));
    mappings_unlock();
    return is_extension;
}

static bool may_wait_for_threads(uint64_t caller) {
    static _Atomic uint64_t known[1 << CALLER_BITS]; /* an address, and then the answer as one bit */
    _Atomic uint64_t *slot = &known[hash_index(caller, CALLER_BITS)];
    uint64_t entry = atomic_load_explicit(slot, memory_order_relaxed);
    if (unlikely(entry >> 1 != caller)) *slot = entry = caller << 1 | is_in_extension(caller);
    return entry & 1;
}

static void end_recorded_wait(void) {
    if (wait.is_recorded && recording()) record_event((struct event){.type = RECORD_WAIT_ENDED}, NULL);
    wait.is_recorded = false;
}

HIDDEN void *python_release_gil(void);
CALLBACK(python_release_gil, 0);
/*
 * A wait is recorded at once, since the process may be killed for its memory before the end. With sampling,
 * that would make up most of the profile.
 */
void *hook_python_release_gil(struct registers caller) {
    void *state = release_gil();
    if (!may_wait_for_threads(caller.slot[REGISTER_PC]) || !recording()) return state;
    wait.is_recorded = !process.settings.sample_bytes;
    wait.worker_stacks = worker_stacks;
    if (!wait.is_recorded) wait.coarse_ns = sys_coarse_ns();
    wait.ticks = wait.is_recorded ? 0 : recorder_stamp_for_later();
    if (wait.is_recorded) record_event((struct event){.type = RECORD_WAIT_BEGUN}, &caller);
    return state;
}

/* Pages whose blocks are not seen are charged to the call that ran when they were touched. */
static bool has_mattered(void) {
    return wait.worker_stacks != worker_stacks ||
           (process.has_unseen_pages && wait.coarse_ns != sys_coarse_ns());
}

HIDDEN void python_take_gil(void *state);
CALLBACK(python_take_gil, 1);
void hook_python_take_gil(void *state, struct registers caller) {
    if (wait.ticks && has_mattered() && recording()) {
        record_event((struct event){.type = RECORD_WAIT_BEGUN, .ticks = wait.ticks}, &caller);
        wait.is_recorded = true;
    }
    wait.ticks = 0;
    end_recorded_wait();
    take_gil(state);
}

void python_waits_start(void) {
    struct symbol release = symbol_in(python.object, "PyEval_SaveThread"),
                  take = symbol_in(python.object, "PyEval_RestoreThread");
    release_gil = symbol_address(release);
    take_gil = symbol_address(take);
    if (release_gil && take_gil && rebind_export(take, python_take_gil))
        rebind_export(release, python_release_gil);
}
