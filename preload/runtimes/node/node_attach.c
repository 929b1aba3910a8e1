#include "preload/runtimes/node/node_attach.h"

#include "common/hash.h"
#include "preload/process/symbols.h"
#include "preload/record/start.h"
#include "preload/runtimes/node/v8_flags.h"
#include "preload/runtimes/node/v8_interpreter.h"
#include "preload/runtimes/node/v8_layout.h"
#include "preload/runtimes/node/v8_lines.h"
#include "preload/runtimes/node/v8_objects.h"
#include "preload/runtimes/node/v8_scripts.h"
#include "preload/runtimes/node/v8_shared_interpreter.h"

enum { SCRIPTS_BITS = 10 };

static void *(*current_isolate)(void);
static void (*interrupt)(void *isolate, void (*callback)(void *isolate, void *data), void *data);
static void (*set_up_isolate)(void *isolate);
static bool compacted_code;
static uint32_t attached_pid;

static THREAD_LOCAL struct {
    void *isolate;
    uint32_t epoch;
    bool is_leaving;
    int *listed_scripts; /* while the existing code is listed: some of the ids that have come */
} own;

static void announce(const struct v8_code_event *event, uint64_t start, uint64_t size) {
    bool has_its_own_time = !own.listed_scripts && !(start & SCRIPT_NAME_BIT);
    record_metadata(&(struct metadata){.kind = METADATA_CODE,
                                       .text = {event->name, event->name_size},
                                       .code = {start, size, has_its_own_time ? clock_ticks(false) : 0}});
}

/* Existing code comes in no order. */
static void see_script(const struct v8_code_event *event) {
    int id = v8.script_id(event->script);
    if (own.listed_scripts) {
        int *listed = &own.listed_scripts[hash_index((uint64_t)id, SCRIPTS_BITS)];
        if (*listed == id) return;
        *listed = id;
    }
    (own.listed_scripts ? v8_scripts_see_older : v8_scripts_see)(event);
}

static void see_code(const struct v8_code_event *event) {
    uint64_t start = (uint64_t)event->start;
    if (event->script) v8_layout_prove_by(*(const uint64_t *)event->script);
    if (event->code_type != V8_BYTECODE) {
        /* Most of V8's own code has a name in its file. */
        if (event->script || !own.listed_scripts || text_after(event->name, "RegExp"))
            announce(event, start, event->size);
    } else if (event->script) {
        see_script(event);
        uint64_t address = v8_shared_interpreter_address(start, !own.listed_scripts);
        if (address) announce(event, address, 1);
    }
    if (event->script) v8_lines_see(event);
}

static void leave(void *isolate, void *unused) {
    (void)unused;
    own.is_leaving = false;
    if (!recording()) v8.set_code_event_handler(isolate, 0, NULL);
}

/* A handler cannot remove itself, and while there is one the collector is slower. */
static void on_code_event(const struct v8_code_event *event) {
    bool records = recording();
    current_thread.ignoring++;
    if (!records) {
        if (own.isolate && !own.is_leaving) interrupt(own.isolate, leave, NULL);
        own.is_leaving = true;
    } else if (event->type == V8_CODE_MOVED && event->code_type == V8_BYTECODE) {
        v8_shared_interpreter_move((uint64_t)event->start, (uint64_t)event->new_start);
    } else if (event->type == V8_CODE_ADDED && own.epoch == *process.epoch) {
        see_code(event);
    }
    current_thread.ignoring--;
}

static void join(void *isolate, void *unused) {
    (void)unused;
    if (!recording() || own.epoch == *process.epoch) return;
    int listed_scripts[1 << SCRIPTS_BITS] = {0};
    current_thread.ignoring++;
    own.epoch = *process.epoch;
    v8_scripts_begin_isolate();
    v8_interpreter_begin_isolate();
    own.listed_scripts = listed_scripts;
    v8.set_code_event_handler(isolate, V8_WITH_EXISTING_CODE, on_code_event);
    own.listed_scripts = NULL;
    if (own.isolate != isolate) set_up_isolate(isolate);
    own.isolate = isolate;
    current_thread.ignoring--;
    v8_objects_resume(isolate);
}

/* In a forked child, V8's lock can be held for good. */
void node_attach_see_thread(void) {
    void *isolate = attached_pid && process.identity.pid == attached_pid ? current_isolate() : NULL;
    if (!isolate || own.epoch == *process.epoch) return;
    current_thread.ignoring++;
    interrupt(isolate, join, NULL);
    current_thread.ignoring--;
}

void node_attach_start(const struct link_map *v8_object, void (*set_up)(void *isolate)) {
    static bool has_flags;
    current_isolate = symbol_find("_ZN2v87Isolate13TryGetCurrentEv");
    interrupt = symbol_find("_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_");
    set_up_isolate = set_up;
    if (!has_flags) has_flags = v8_flags_find(v8_object);
    if (!current_isolate || !interrupt || !has_flags ||
        (!v8_flag_is_on("interpreted_frames_native_stack") &&
         !v8_shared_interpreter_start(v8_first_position())))
        return record_warning("JS frames are unnamed, because this V8 is not as memtrack expects.");
    v8_scripts_forget();
    ticks_keep_exact();
    /* Code that moved would need its name and its lines again. */
    compacted_code |= v8_flag_is_on("compact_code_space");
    v8_flag_set("compact_code_space", false);
    attached_pid = process.identity.pid;
}

void node_attach_stop(void) {
    attached_pid = 0;
    if (compacted_code) v8_flag_set("compact_code_space", true);
}
