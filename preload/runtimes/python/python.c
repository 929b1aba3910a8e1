/* CPython: its frames, its objects, and the calls that wait for other threads. */
#include <wchar.h>

#include "preload/process/log.h"
#include "preload/record/script_frames.h"
#include "preload/record/start.h"
#include "preload/runtimes/jit_files.h"
#include "preload/runtimes/python/python_allocators.h"
#include "preload/runtimes/python/python_attach.h"
#include "preload/runtimes/python/python_exit.h"
#include "preload/runtimes/python/python_frames.h"
#include "preload/runtimes/python/python_objects.h"
#include "preload/runtimes/python/python_scan.h"
#include "preload/runtimes/python/python_waits.h"
#include "preload/runtimes/runtime.h"

#define VERSION_SYMBOL "Py_GetVersion"

static bool is_known;
static enum { AWAITING_FIRST_EVENT, AWAITING_MAIN, SET_UP } stage;
static struct range own_code;

struct audit_hook {
    struct audit_hook *next;
    void *function, *data;
};

/*
 * While any audit hook is listed, Python builds the arguments of every event, down to each call of id().
 * There is no function to remove one, so the head of the list is found in the runtime's state, by its value.
 */
static struct audit_hook **audit_list;

static int on_audit_event(const char *event, void *arguments, void *data);

/* From 3.12 on, a second Py_Initialize begins with the original allocators. */
static void await_next_start(void) {
    current_thread.ignoring++;
    stage = AWAITING_FIRST_EVENT;
    python.add_audit_hook(on_audit_event, NULL);
    current_thread.ignoring--;
}

static void wrap_allocators(void) {
    stage = AWAITING_MAIN;
    if (!recording()) return;
    current_thread.ignoring++;
    python_allocators_wrap();
    if (python.minor >= 12) python.at_exit(await_next_start);
    current_thread.ignoring--;
}

/* The first event comes once Python has chosen its allocators and made its types, and before it imports
 * anything. */
static int on_audit_event(const char *event, void *arguments, void *data) {
    (void)event, (void)arguments, (void)data;
    if (stage == AWAITING_FIRST_EVENT) wrap_allocators();
    if (stage == SET_UP || !python_scan_watch_exit()) return 0;
    stage = SET_UP;
    if (audit_list && *audit_list && (*audit_list)->function == on_audit_event)
        *audit_list = (*audit_list)->next;
    return 0;
}

static void await_interpreter(void) {
    struct symbol state = symbol_from(loaded_objects(), "_PyRuntime");
    audit_list = NULL;
    stage = AWAITING_FIRST_EVENT;
    size_t words = state.object ? state.entry->st_size / sizeof(void *) : 0;
    struct audit_hook **runtime = symbol_address(state),
                      **before = words ? sys_map_private(words * sizeof(void *)) : NULL;
    if (before) memcpy(before, runtime, words * sizeof(void *));
    python.add_audit_hook(on_audit_event, NULL);
    for (size_t i = 0; before && i < words; i++)
        if (!before[i] && address_is_readable((uint64_t)runtime[i]) &&
            address_is_readable((uint64_t)&runtime[i]->function) && runtime[i]->function == on_audit_event)
            audit_list = &runtime[i];
    if (before) sys_unmap_private(before, words * sizeof(void *));
}

/* Versions from 3.12 on have trampolines of their own, which need no knowledge of their insides. */
static void use_pythons_own_trampolines(void) {
    void (*add_option)(const wchar_t *) = python.minor >= 12 ? symbol_find("PySys_AddXOption") : NULL;
    if (add_option) add_option(L"perf");
    jit_diversions.perf_map = add_option && !environment_get(process_environment(), "PYTHONPERFSUPPORT");
    record_warning(add_option
                       ? "This version of Python is unknown to memtrack. Its frames have no line numbers."
                       : "This version of Python is unknown to memtrack. Only native frames are shown.");
}

static bool detect(void) { return symbol_find(VERSION_SYMBOL); }

static void start(void) {
    const char *(*version)(void) = symbol_find(VERSION_SYMBOL);
    bool is_loaded = python_api_load(version());
    own_code = object_range(python.object);
    record_runtime(python.is_free_threaded ? "free-threaded Python" : "Python", version(), NULL);
    is_known = is_loaded && (process.settings.runtimes || process.settings.python_objects);
    if (is_known) {
        await_interpreter();
        python_exit_watch();
        python_scan_start();
    }
    if (!process.settings.runtimes) return;
    if (is_known && python_frames_start()) {
        python_waits_start();
        if (process.settings.debug) log_line("reading Python's frames");
    } else {
        use_pythons_own_trampolines();
    }
}

static void attach(void) {
    static bool has_scan;
    const char *(*version)(void) = symbol_find(VERSION_SYMBOL);
    is_known = (has_scan || python_api_load(version())) && process.settings.runtimes;
    own_code = object_range(python.object);
    record_runtime(python.is_free_threaded ? "free-threaded Python" : "Python", version(), NULL);
    if (is_known && !has_scan) python_scan_start();
    has_scan |= is_known;
    if (is_known && python_frames_start())
        python_attach_update();
    else if (process.settings.runtimes)
        record_warning("This version of Python is unknown to memtrack. Only native frames are shown.");
}

static void detach(void) {
    if (!is_known) return;
    script_frames_source = NULL;
    python_attach_update();
}

static bool explains_reservation(uint64_t caller) {
    if (!range_holds(&own_code, caller)) return false;
    if (!is_known || !(process.settings.python_objects || process.settings.object_sample_bytes))
        record_warning("This Python keeps its small objects where they show only in `resident`, ",
                       "and this run does not sample them.");
    return true;
}

static void stop(void) {
    python_scan_stop();
    python_frames_stop();
}

static void before_unmap(void) {
    if (is_known) python_exit_notice();
}

const struct runtime python_runtime = {
    .detect = detect,
    .start = start,
    .attach = attach,
    .detach = detach,
    .saw_thread = python_objects_redraw,
    .library_symbol = VERSION_SYMBOL,
    .hooks_allocator = true,
    .stop = stop,
    .after_fork = python_frames_after_fork,
    .torn_down_since = python_exit_began,
    .before_unmap = before_unmap,
    .saw_region = python_objects_redraw,
    .explains_reservation = explains_reservation,
};
