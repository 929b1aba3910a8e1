/* Switches on V8's perf map and jitdump, and has its scripts recorded. */
#include <stdlib.h>

#include "common/runtimes/node/script_record.h"
#include "preload/process/log.h"
#include "preload/process/symbols.h"
#include "preload/record/census.h"
#include "preload/record/start.h"
#include "preload/runtimes/jit_files.h"
#include "preload/runtimes/node/node_attach.h"
#include "preload/runtimes/node/node_exit.h"
#include "preload/runtimes/node/node_scan.h"
#include "preload/runtimes/node/uv_pool.h"
#include "preload/runtimes/node/v8_cached_code.h"
#include "preload/runtimes/node/v8_flags.h"
#include "preload/runtimes/node/v8_interpreter.h"
#include "preload/runtimes/node/v8_lines.h"
#include "preload/runtimes/node/v8_objects.h"
#include "preload/runtimes/node/v8_scripts.h"
#include "preload/runtimes/runtime.h"

/* V8 10 came with Node 18, and V8 14 with Node 26. */
enum { OLDEST_V8 = 10, NEWEST_V8 = 14 };

static enum { UNWATCHED, AWAITING_FLAGS, SYMBOLS_ON } stage;
static const struct link_map *v8_object;
static long v8_major;
static bool is_known_version, has_api, has_lines, has_objects_api;
static bool maglev_hides_lines, announces_code;
static void *(*current_isolate)(void);
static THREAD_LOCAL void *seen_isolate;

#define UNKNOWN_INSIDE                                                                                  \
    "this V8 is not as memtrack expects. If the program needs no code cache or start-up snapshot, set " \
    "MEMTRACK_V8_FLAGS='--perf-basic-prof --interpreted-frames-native-stack --no-logfile-per-isolate "  \
    "--logfile=+'."

static void give_up(const char *reason) {
    stage = UNWATCHED;
    record_warning("JS frames are unnamed in a Node process, because ", reason);
}

/* A file that the user asked V8 for stays where it is. */
static void switch_on_symbols(void) {
    if (!is_known_version)
        record_warning(
            "This version of Node is unknown to memtrack. JS frames are named from its perf map alone, "
            "and can be wrong where V8 reused an address.");
    if (!has_api)
        record_warning(
            "memtrack cannot see what this Node compiles, so lines are wrong under a loader such as tsx, and "
            "in code from a code cache.");
    /* A jitdump holds machine code, and nothing can be cut from it while V8 writes. */
    announces_code = has_lines && process.run.control->max_size;
    if (announces_code) ticks_keep_exact();
    jit_diversions.perf_map_stream = !v8_flag_is_on("perf_basic_prof");
    jit_diversions.jitdump = is_known_version && !announces_code && !v8_flag_is_on("perf_prof");
    jit_diversions.log = !v8_flag_is_on("log");

    v8_flag_set("perf_basic_prof", true);
    v8_flag_set("compact_code_space", false);
    /* Otherwise all that a warm function inlines would be one row without a line. */
    if (maglev_hides_lines && v8_flag_is_on("turbofan")) v8_flag_set("maglev", false);
    if (!v8_flag_is_on("jitless")) v8_flag_set("interpreted_frames_native_stack", true);
    if (jit_diversions.jitdump) {
        v8_flag_set("perf_prof", true);
        v8_flag_set("perf_prof_unwinding_info", true);
        v8_flag_set("write_protect_code_memory", false);
        v8_flag_set("wasm_write_protect_code_memory", false);
    }
    if (jit_diversions.log) {
        v8_flag_set("log", true);
        v8_flag_set("logfile_per_isolate", false);
        v8_flag_set_text("logfile", DISCARDED_LOG_NAME);
    }
    v8_objects_prepare();
    stage = SYMBOLS_ON;
    if (process.settings.debug) log_line("switched on the symbols of V8");
}

/* Node reads the machine's memory size to size a heap: after V8 has started, and before it has an isolate. */
static void saw_open(const char *path) {
    if (stage != AWAITING_FLAGS || strcmp(path, "/proc/meminfo") != 0 || current_isolate()) return;
    if (!v8_flags_find(v8_object))
        give_up(UNKNOWN_INSIDE);
    else if (v8_flags_are_settled())
        switch_on_symbols();
}

static bool is_in_nodes_own_script(const struct v8_code_event *event) {
    return memmem(event->name, event->name_size, " node:", strlen(" node:"));
}

static void on_code_event(const struct v8_code_event *event) {
    if (event->type != V8_CODE_ADDED || !recording()) return;
    if (announces_code && event->code_type != V8_BYTECODE)
        record_metadata(
            &(struct metadata){.kind = METADATA_CODE,
                               .text = {event->name, event->name_size},
                               .code = {(uint64_t)event->start, event->size, clock_ticks(false)}});
    if (!event->script) return;
    if (event->code_type == V8_BYTECODE && !is_in_nodes_own_script(event)) census_begin_program();
    current_thread.ignoring++;
    if (event->code_type == V8_BYTECODE) v8_scripts_see(event);
    if (v8_major >= V8_MISPLACES_CACHED_CODE) v8_cached_code_see(event);
    if (has_lines) v8_lines_see(event);
    current_thread.ignoring--;
}

static void watch_isolate(void *isolate) {
    v8_scripts_begin_isolate();
    if (has_lines) v8_interpreter_begin_isolate();
    current_thread.ignoring++;
    v8.set_code_event_handler(isolate, 0, on_code_event);
    current_thread.ignoring--;
}

static void sample_objects(void *isolate) {
    static atomic_bool warned;
    if (!process.settings.object_sample_bytes || (has_objects_api && v8_objects_sample(isolate)) ||
        atomic_exchange(&warned, true))
        return;
    record_warning(
        "JS objects are not sampled, because this version of V8 is not as memtrack expects. Its pages are ",
        "charged to whoever needed a new one. Node 20 to 26 work.");
}

/* Node looks up its own path for the main thread and for each worker, before any of the user's code runs. */
static void saw_readlink(const char *path) {
    if (strcmp(path, "/proc/self/exe") != 0) return;
    if (stage == UNWATCHED) return node_attach_see_thread();
    void *isolate = current_isolate();
    if (!isolate || isolate == seen_isolate) return;
    seen_isolate = isolate;
    if (stage == AWAITING_FLAGS) {
        give_up("it did not start in the usual way, as when it builds a start-up snapshot.");
        return;
    }
    if (has_api)
        watch_isolate(isolate);
    else
        census_begin_program();
    sample_objects(isolate);
    static atomic_bool has_main;
    bool is_main = !atomic_exchange(&has_main, true);
    if (is_known_version && is_main) node_exit_watch(isolate);
    if (is_known_version) node_scan_watch(isolate, is_main);
}

/* `process.exit()` exits at once. Otherwise Node has disposed of the isolate by now. */
static uint64_t torn_down_since(void) {
    return stage == SYMBOLS_ON && seen_isolate && !current_isolate() ? node_exit_began() : 0;
}

#define GET_VERSION "_ZN2v82V810GetVersionEv"
#define SET_FLAGS "_ZN2v82V818SetFlagsFromStringEPKc"

static bool detect(void) {
    return symbol_find(GET_VERSION) && symbol_find(SET_FLAGS) && symbol_find("_ZN4node5StartEiPPc");
}

static void find_api(const char *version) {
    v8_major = strtol(version, NULL, 10);
    is_known_version = v8_major >= OLDEST_V8 && v8_major <= NEWEST_V8;
    has_api = is_known_version && v8_api_find();
    has_lines = has_api && v8_lines_find(v8_object, version);
    maglev_hides_lines = has_lines && v8_lines_lack_middle_tier(version);
    has_objects_api = is_known_version && v8_objects_find(v8_major);
    node_scan_find(has_api);
    node_exit_find();
}

static void start(void) {
    struct symbol get_version = symbol_from(loaded_objects(), GET_VERSION);
    void (*set_flags)(const char *) = symbol_find(SET_FLAGS);
    v8_object = get_version.object;
    const char *(*version)(void) = symbol_address(get_version);
    /* The address tells which file is Node's, whatever its name. */
    record_runtime(RUNTIME_V8, version(), version);
    if (process.settings.v8_flags) set_flags(process.settings.v8_flags);
    if (!process.settings.runtimes) return;

    uv_pool_watch();
    find_api(version());
    current_isolate = symbol_find("_ZN2v87Isolate13TryGetCurrentEv");
    stage = AWAITING_FLAGS;
    if (!current_isolate) give_up(UNKNOWN_INSIDE);
}

static void set_up_running_isolate(void *isolate) {
    node_scan_watch(isolate, thread_id_of(pthread_self()) == process.identity.pid);
}

static void attach(void) {
    struct symbol get_version = symbol_from(loaded_objects(), GET_VERSION);
    const char *(*version)(void) = symbol_address(get_version);
    record_runtime(RUNTIME_V8, version(), version);
    if (!process.settings.runtimes) return;
    v8_object = get_version.object;
    if (!v8_major) find_api(version());
    if (maglev_hides_lines)
        record_warning(
            "Before 24.24, Node 24 gives no lines for warm functions, and hides what they inline. ",
            "Such memory goes to the outer function. `memtrack run` avoids that.");
    if (has_lines)
        node_attach_start(v8_object, set_up_running_isolate);
    else
        record_warning("JS frames are unnamed, because attaching needs a Node from 20 to 26.");
}

const struct runtime node_runtime = {
    .detect = detect,
    .start = start,
    .attach = attach,
    .detach = node_attach_stop,
    .saw_thread = node_attach_see_thread,
    .saw_open = saw_open,
    .saw_readlink = saw_readlink,
    .torn_down_since = torn_down_since,
};
