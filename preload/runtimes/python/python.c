/*
 * Makes Python's frames visible on the native stack. Each code object gets a trampoline, through which its
 * frames are evaluated, and a perf map line that names it. Where the user has switched on Python's own
 * trampolines, those are left to do it.
 */
#include <stdlib.h>
#include <wchar.h>

#include "preload/process/log.h"
#include "preload/process/symbols.h"
#include "preload/record/mappings.h"
#include "preload/record/start.h"
#include "preload/runtimes/jit_files.h"
#include "preload/runtimes/python/python_lines.h"
#include "preload/runtimes/python/python_objects.h"
#include "preload/runtimes/python/python_trampolines.h"
#include "preload/runtimes/runtime.h"
#include "preload/stack/code_map.h"

enum { DEFAULT_STACK_BYTES = 8 << 20, EVALUATION_UNITS = 2, SMALL_OBJECT_BYTES = 512 };

static bool is_free_threaded;
static void *interpreter; /* set once the evaluator is installed */
static python_trampoline deep_trampoline;
static _Atomic uint32_t deep_calls;
static THREAD_LOCAL uint64_t deep_below; /* a stack address */

static void *evaluate(void *thread_state, void *frame, int throwing);

/* Trampolines make each Python call a native one. They may use a quarter of the thread's stack. */
static COLD void start_thread(uint64_t here) {
    struct rlimit limit = {DEFAULT_STACK_BYTES, 0};
    SYS_CALL(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
    recording();
    const struct stack_bounds *bounds = &current_thread.bounds;
    uint64_t size = bounds->top ? bounds->top - bounds->floor : DEFAULT_STACK_BYTES;
    if (size == STACK_BYTES_MAX && limit.rlim_cur < size) size = limit.rlim_cur;
    deep_below = (bounds->top ? bounds->top : here) - size / 4;
    current_thread.before_capture = python_lines_update;
}

/* With no evaluator installed, Python recurses as deep as it does without memtrack. */
static COLD void *evaluate_deep(void *thread_state, void *frame, int throwing) {
    static atomic_bool warned;
    if (!atomic_exchange(&warned, true))
        record_warning(
            "Python recursed through a quarter of a thread's stack. Until it returned, new Python frames "
            "were not recorded, in any thread.");
    bool removed = deep_calls++ || python.get_evaluator(interpreter) == evaluate;
    if (removed) python.set_evaluator(interpreter, python.default_evaluator);
    uint64_t *unused;
    void *result = deep_trampoline(thread_state, frame, throwing, python.default_evaluator, &unused, 0);
    if (!--deep_calls && removed && python.get_evaluator(interpreter) == python.default_evaluator)
        python.set_evaluator(interpreter, evaluate);
    return result;
}

static void *evaluate(void *thread_state, void *frame, int throwing) {
    struct python_call call = {
        .frame = frame, .code = python_frame_code(frame), .caller = python_innermost_call};
    if (unlikely(!deep_below)) start_thread((uint64_t)&call);
    if (unlikely((uint64_t)&call < deep_below && (uint64_t)&call >= current_thread.bounds.floor))
        return evaluate_deep(thread_state, frame, throwing);
    python_trampoline trampoline = python_trampoline_for(call.code);
    if (unlikely(!trampoline)) return python.default_evaluator(thread_state, frame, throwing);
    call.trampoline = (uint64_t)trampoline;

    int *native_calls_left =
        python.native_calls_offset ? (int *)((char *)thread_state + python.native_calls_offset) : NULL;
    /* Without memtrack this would not have been a native call, so it must not count as one. */
    if (native_calls_left) *native_calls_left += EVALUATION_UNITS;
    python_innermost_call = &call;
    void *result =
        trampoline(thread_state, frame, throwing, python.default_evaluator, &call.line_slot, LINE_WORD_TAG);
    python_innermost_call = call.caller;
    if (native_calls_left) *native_calls_left -= EVALUATION_UNITS;
    return result;
}

static void *(*pythons_activate)(void *module, void *backend);

/* Python refuses to switch on its own trampolines beside another evaluator, so this one makes way. */
static void *activate_stack_trampoline(void *module, void *backend) {
    bool removed = python.get_evaluator(interpreter) == evaluate;
    if (removed) python.set_evaluator(interpreter, python.default_evaluator);
    void *result = pythons_activate(module, backend);
    if (removed && python.get_evaluator(interpreter) == python.default_evaluator)
        python.set_evaluator(interpreter, evaluate);
    return result;
}

static void wrap_activate_stack_trampoline(void) {
    enum { HEADER_WORDS = 2, FREE_THREADED_HEADER_WORDS = 4 };
    void *(*from_sys)(const char *) = symbol_find("PySys_GetObject");
    void *(*function_of)(void *) = symbol_find("PyCFunction_GetFunction");
    void **builtin =
        from_sys && function_of && python.minor >= 12 ? from_sys("activate_stack_trampoline") : NULL;
    if (!builtin) return;
    /* After its header a builtin points to its definition: a name, and then the function. */
    void **definition = builtin[is_free_threaded ? FREE_THREADED_HEADER_WORDS : HEADER_WORDS];
    if (!address_is_readable((uint64_t)&definition[1]) || definition[1] != function_of(builtin)) return;
    pythons_activate = definition[1];
    definition[1] = activate_stack_trampoline;
}

static void notice_library(const char *path) {
    if (!strstr(path, "/_greenlet.")) return;
    python_lines_stop();
    record_warning(
        "Python frames have no line numbers from the import of greenlet on, because it swaps stacks.");
}

static void install(void) {
    void *main_interpreter = python.main_interpreter();
    if (python.get_evaluator(main_interpreter) != python.default_evaluator) {
        if (process.settings.debug)
            log_line("Python has a frame evaluator already, so its frames get no lines");
    } else if (python_trampolines_init(python_lines_forget_code) &&
               (deep_trampoline = python_trampoline_named("[deeper Python frames]", ""))) {
        code_map_add(LINE_WORD_TAG, LINE_LIMIT);
        python_find_native_call_counter();
        interpreter = main_interpreter;
        mappings_on_placed = notice_library;
        wrap_activate_stack_trampoline();
        python.set_evaluator(interpreter, evaluate);
        if (process.settings.debug) log_line("installed trampolines for Python's frames");
    } else {
        record_warning("Python's frames are missing, because the process may not make memory executable.");
    }
}

struct audit_hook {
    struct audit_hook *next;
    void *function, *data;
};

/*
 * While any audit hook is listed, Python builds the arguments of every event, down to each call of id().
 * There is no function to remove one, so the head of the list is found in the runtime's state, by its value.
 */
static struct audit_hook **audit_list;

static int on_audit_event(const char *event, void *arguments, void *data) {
    (void)event, (void)arguments;
    static bool done;
    /* Until it is initialized, Python may still switch on its own trampolines. */
    int (*is_initialized)(void) = data;
    if (done || !is_initialized()) return 0;
    done = true;
    if (audit_list && *audit_list && (*audit_list)->function == on_audit_event)
        *audit_list = (*audit_list)->next;
    if (process.settings.runtimes) install();
    /* A free-threaded build takes even large objects from a reservation, and never from malloc. */
    if (process.settings.python_objects || is_free_threaded)
        python_objects_track(process.settings.python_objects ? 0 : SMALL_OBJECT_BYTES + 1);
    return 0;
}

static void await_interpreter(void) {
    struct symbol state = symbol_from(loaded_objects(), "_PyRuntime");
    void *is_initialized = symbol_find("Py_IsInitialized");
    if (!is_initialized) return;
    size_t words = state.object ? state.entry->st_size / sizeof(void *) : 0;
    struct audit_hook **runtime = symbol_address(state),
                      **before = words ? sys_map_private(words * sizeof(void *)) : NULL;
    if (before) memcpy(before, runtime, words * sizeof(void *));
    python.add_audit_hook(on_audit_event, is_initialized);
    for (size_t i = 0; before && i < words; i++)
        if (!before[i] && address_is_readable((uint64_t)runtime[i]) &&
            address_is_readable((uint64_t)&runtime[i]->function) && runtime[i]->function == on_audit_event)
            audit_list = &runtime[i];
    if (before) sys_munmap(before, words * sizeof(void *));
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

static bool detect(void) { return symbol_find("Py_GetVersion"); }

static void start(void) {
    const char *(*version)(void) = symbol_find("Py_GetVersion");
    is_free_threaded = symbol_find("_Py_DecRefShared");
    record_runtime(is_free_threaded ? "free-threaded Python" : "Python", version(), NULL);
    if (!process.settings.runtimes && !process.settings.python_objects) return;
    if (python_api_load(version()))
        await_interpreter();
    else if (process.settings.runtimes)
        use_pythons_own_trampolines();
}

static bool explains_reservation(void) {
    if (is_free_threaded && !process.settings.python_objects)
        record_warning("A free-threaded Python keeps its small objects where they show only in RSS. ",
                       "Set MEMTRACK_PYTHON_OBJECTS=1 to see each.");
    return is_free_threaded;
}

static void before_unmap(void) {
    if (interpreter && python.is_finalizing()) python_lines_await_readers();
}

static void after_fork(void) {
    python_trampolines_after_fork();
    python_lines_after_fork();
}

const struct runtime python_runtime = {
    .detect = detect,
    .start = start,
    .after_fork = after_fork,
    .before_unmap = before_unmap,
    .explains_reservation = explains_reservation,
};
