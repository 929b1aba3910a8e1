#include "preload/runtimes/node/node_scan.h"

#include "preload/process/symbols.h"
#include "preload/record/scanning.h"
#include "preload/record/start.h"
#include "preload/runtimes/node/v8_recent_functions.h"
#include "preload/runtimes/node/v8_roots.h"
#include "preload/runtimes/node/v8_snapshot.h"

static struct {
    void (*before_calls)(void *isolate, void (*callback)(void *isolate));
    void *(*current_context)(void *isolate);
    void *(*environment_of)(void *context);
    /* It wakes an idle event loop, and stops running code at its next safe point. */
    void (*interrupt)(void *environment, void (*callback)(void *data), void *data);
    void (*at_exit)(void *environment, void (*callback)(void *data), void *data);
} api;

static bool is_usable, has_snapshots;

static THREAD_LOCAL struct isolate_holder {
    struct holder holder;
    void *isolate, *environment;
    bool is_main, has_ended;
} own;

void node_scan_find(bool has_v8_api) {
    api = (__typeof__(api)){
        symbol_find("_ZN2v87Isolate28AddBeforeCallEnteredCallbackEPFvPS0_E"),
        symbol_find("_ZN2v87Isolate17GetCurrentContextEv"),
        symbol_find("_ZN4node21GetCurrentEnvironmentEN2v85LocalINS0_7ContextEEE"),
        symbol_find("_ZN4node16RequestInterruptEPNS_11EnvironmentEPFvPvES2_"),
        symbol_find("_ZN4node6AtExitEPNS_11EnvironmentEPFvPvES2_"),
    };
    is_usable = api.before_calls && api.current_context && api.environment_of && api.interrupt && api.at_exit;
    has_snapshots = has_v8_api && v8_snapshot_find();
    v8_recent_functions_find();
}

static void build(struct holder *holder, struct object_graph *graph) {
    (void)holder;
    if (scanning_is_at_exit()) v8_recent_functions_hold();
    if (has_snapshots)
        v8_roots_search(own.isolate, graph);
    else
        graph->problem = "JS objects have no paths, because this version of V8 is not as memtrack expects.";
}

static void on_interrupt(void *unused) {
    (void)unused;
    if (!own.has_ended) scanning_hold(&own.holder);
}

static void ask(struct holder *holder) {
    api.interrupt(((struct isolate_holder *)holder)->environment, on_interrupt, NULL);
}

/* Node calls this for `process.exit()`, for an uncaught error, and when the event loop has run out. */
static void on_end(void *unused) {
    (void)unused;
    if (own.is_main) scanning_at_exit(&own.holder);
    own.has_ended = true;
    scanning_remove_holder(&own.holder);
}

static void before_call(void *isolate) {
    if (likely(own.environment) || isolate != own.isolate) return;
    void *context = api.current_context(isolate);
    if (!context || !(own.environment = api.environment_of(context))) return;
    current_thread.ignoring++;
    api.at_exit(own.environment, on_end, NULL);
    current_thread.ignoring--;
    scanning_add_holder(&own.holder);
}

void node_scan_watch(void *isolate, bool is_main) {
    if (!is_usable || (own.environment && !own.has_ended)) return;
    own = (struct isolate_holder){{.ask = ask, .build = build}, isolate, NULL, is_main, false};
    current_thread.ignoring++;
    api.before_calls(isolate, before_call);
    current_thread.ignoring--;
}
