#include "preload/runtimes/python/python_scan.h"

#include "preload/record/recorder.h"
#include "preload/record/scanning.h"
#include "preload/runtimes/python/python_roots.h"
#include "preload/runtimes/python/python_walk.h"

static struct {
    int (*take_gil)(void);
    void (*give_gil)(int state);
    void (*with_world_stopped)(int (*visit)(void *object, void *data), void *data);
    int (*disable_collector)(void), (*enable_collector)(void); /* 3.9 allocates nothing that starts it */
    void *(*import)(const char *name);
    void *(*new_function)(const void *definition, void *self, void *module);
    void *(*call_method)(void *object, const char *name, const char *format, ...);
    void *(*new_bool)(long value);
} api;

static bool is_understood;

static bool is_running(void) { return python.is_initialized() && !python.is_finalizing(); }

static void build(struct holder *holder, struct object_graph *graph) {
    (void)holder;
    if (!is_understood)
        graph->problem = "Python's objects have no paths, because this build lacks functions.";
    if (!is_understood || !is_running()) return;
    bool was_enabled = api.disable_collector && api.disable_collector();
    python_roots_search(graph);
    if (was_enabled) api.enable_collector();
}

static void ask(struct holder *holder);
static struct holder holder = {.ask = ask, .holds_asker = true, .build = build};

static int on_first_object(void *object, void *work) {
    (void)object;
    ((void (*)(struct holder *))work)(&holder);
    return 0;
}

/* A free-threaded Python stops its other threads only for a visit of all objects, which can end early. */
static void run_alone(void (*work)(struct holder *holder)) {
    if (python.is_free_threaded)
        api.with_world_stopped(on_first_object, work);
    else
        work(&holder);
}

static void ask(struct holder *asked) {
    if (!is_understood || !is_running()) return scanning_hold(asked);
    int state = api.take_gil();
    run_alone(scanning_hold);
    api.give_gil(state);
}

static void (*lone_work)(void);

static void do_lone_work(struct holder *unused) {
    (void)unused;
    lone_work();
}

void python_scan_run_alone(void (*work)(void)) {
    if (!is_understood || !is_running()) return;
    int state = api.take_gil();
    lone_work = work;
    run_alone(do_lone_work);
    api.give_gil(state);
}

void python_scan_start(void) {
    api = (__typeof__(api)){
        symbol_find("PyGILState_Ensure"),
        symbol_find("PyGILState_Release"),
        symbol_find("PyUnstable_GC_VisitObjects"),
        symbol_find("PyGC_Disable"),
        symbol_find("PyGC_Enable"),
        symbol_find("PyImport_ImportModule"),
        symbol_find("PyCFunction_NewEx"),
        symbol_find("PyObject_CallMethod"),
        symbol_find("PyBool_FromLong"),
    };
    is_understood = python_walk_load() && api.take_gil && api.give_gil && api.import && api.new_function &&
                    api.call_method && api.new_bool && (api.with_world_stopped || !python.is_free_threaded);
    scanning_add_holder(&holder);
}

void python_scan_stop(void) { scanning_remove_holder(&holder); }

static void *on_exit_of_python(void *self, void *arguments) {
    (void)self, (void)arguments;
    run_alone(scanning_at_exit);
    return api.new_bool(true);
}

/* What is registered first runs last: after the program's own functions, and before anything is freed. */
bool python_scan_watch_exit(void) {
    enum { NO_ARGUMENTS = 4 };
    /* `PyMethodDef` */
    static const struct {
        const char *name;
        void *(*function)(void *self, void *arguments);
        int flags;
        const char *text;
    } definition = {"memtrack_scan", on_exit_of_python, NO_ARGUMENTS, NULL};
    static bool is_registering;
    if (!process.settings.retainers || !is_understood || is_registering) return true;
    if (!python.is_initialized()) return false;
    is_registering = true;
    current_thread.ignoring++;
    void *module = api.import("atexit"),
         *function = module ? api.new_function(&definition, NULL, NULL) : NULL;
    if (function) python.drop_reference(api.call_method(module, "register", "O", function));
    python.drop_reference(function);
    python.drop_reference(module);
    python.clear_error();
    current_thread.ignoring--;
    is_registering = false;
    return true;
}
