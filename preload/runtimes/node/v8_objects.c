#include "preload/runtimes/node/v8_objects.h"

#include <pthread.h>

#include "preload/arch/stubs.h"
#include "preload/process/libc.h"
#include "preload/process/symbols.h"
#include "preload/record/census.h"
#include "preload/record/sampler.h"
#include "preload/record/scanning.h"
#include "preload/record/start.h"
#include "preload/runtimes/node/node_exit.h"
#include "preload/runtimes/node/v8_flags.h"
#include "preload/runtimes/node/v8_interpreter.h"
#include "preload/runtimes/node/v8_recent_functions.h"
#include "preload/stack/code_map.h"

enum {
    /*
     * `shift` moves an array's start, which leaves a handle pointing at dead space. From this version on that
     * never happens during marking, so the next collection clears the handle.
     */
    OLDEST_V8 = 11,
    HEAP_OBJECT_TAG = 1,
    WORD_BYTES = 8,
    SEARCHED_WORDS = 24,
    IDLE_STEP_BYTES = 1 << 20, /* between two attachments */
    /* `v8::GCType` */
    GC_YOUNG = 1 | 2,
    GC_FULL = 4,
    GC_MARKING = 8,
};

/* `v8::WeakCallbackInfo` */
struct death {
    void *isolate, *parameter;
};

/* `v8::internal::SamplingHeapProfiler::Observer`, and its virtual methods. */
struct observer {
    const void *const *methods;
    uint64_t step_size;
    struct sampling_profiler *profiler;
    void *heap, *random;
    uint64_t rate;
};

struct observer_methods {
    const void *offset_to_top, *type, *destructors[2];
    void (*step)(const struct observer *observer, int allocated, uint64_t object, size_t size);
    intptr_t (*next_step_size)(void *observer);
};

/* `v8::internal::SamplingHeapProfiler` */
struct sampling_profiler {
    void *isolate, *heap;
    uint64_t last_sample_id, last_node_id;
    struct observer observer;
};

static struct {
    struct sampling_profiler **(*heap_profiler)(void *isolate);
    bool (*start_sampling)(void *heap_profiler, uint64_t interval, int depth, int flags);
    void (*stop_sampling)(void *heap_profiler);
    void (*before_collection)(void *isolate, void (*callback)(void *isolate, int type), int types);
    void *(*handle_from_slot)(void *isolate, const uint64_t *slot); /* V8 11 has this one */
    void *(*handle_from_value)(void *isolate, uint64_t value);
    void (*make_weak)(void *handle, void *parameter, void (*callback)(const struct death *), int type);
    void (*dispose)(void *handle);
    void (*delete)(void *block);
    /* Only a census needs these. */
    void *(*new)(size_t size);
    void (*interrupt)(void *isolate, void (*callback)(void *isolate, void *data), void *data);
    void (*collect)(void *isolate, int kind);
} api;

struct counted_object {
    void *handle;
    struct census_entry entry;
};

static pthread_key_t thread_end;
static bool has_api, takes_censuses;

/* The collections of the scan at exit count as little as the tear-down does. */
static void record_without_stack(enum record_type type, const void *handle, uint64_t use) {
    if (recording() && (type == RECORD_HEAP_GONE || !scanning_is_at_exit()))
        record_event((struct event){.type = type, .address = (uint64_t)handle, .use = use}, NULL);
}

static void on_death(const struct death *death) {
    record_without_stack(RECORD_OBJECT_FREED, death->parameter, 0);
    api.dispose(death->parameter);
}

static void on_counted_death(const struct death *death) {
    struct counted_object *object = death->parameter;
    census_remove(object->entry);
    on_death(&(struct death){death->isolate, object->handle});
    current_thread.ignoring++;
    api.delete(object);
    current_thread.ignoring--;
}

static void take_census(void *isolate, void *unused) {
    enum { FULL_COLLECTION = 0 };
    (void)unused;
    /* V8 aborts without the flag, which a program can clear. */
    if (!v8_flag_is_on("expose_gc")) {
        record_warning("`objects` is too low, because the program switched off V8's --expose-gc.");
        return;
    }
    api.collect(isolate, FULL_COLLECTION);
    census_taken();
}

/* V8 cannot collect in the middle of an allocation, so it is asked to call back at its next safe point. */
static void count_until_death(void *isolate, void *handle, struct census_entry entry) {
    struct counted_object *object = api.new(sizeof *object);
    *object = (struct counted_object){handle, entry};
    api.make_weak(handle, object, on_counted_death, 0);
    if (census_falls_due()) api.interrupt(isolate, take_census, NULL);
}

HIDDEN void v8_on_collection(void *isolate, int type);
CALLBACK(v8_on_collection, 2);
void hook_v8_on_collection(void *isolate, int type, struct registers caller) {
    (void)isolate;
    if (type == GC_FULL && !v8_recent_functions_any_runs(&caller) && node_exit_note_if_idle())
        v8_recent_functions_hold();
    record_without_stack(RECORD_COLLECTION, NULL,
                         type == GC_FULL      ? COLLECTION_FULL
                         : type == GC_MARKING ? COLLECTION_MARKING
                                              : COLLECTION_YOUNG);
}

static void *make_handle(void *isolate, uint64_t value) {
    return api.handle_from_value ? api.handle_from_value(isolate, value)
                                 : api.handle_from_slot(isolate, &value);
}

HIDDEN void v8_observer_step(const struct observer *observer, int allocated, uint64_t object, size_t size);
CALLBACK(v8_observer_step, 4);
/* `object` is a filler that is about to become the object. Pages of code are not counted as mapped memory. */
void hook_v8_observer_step(const struct observer *observer, int allocated, uint64_t object, size_t size,
                           struct registers caller) {
    (void)allocated;
    node_exit_note_work();
    if (!object || !process.settings.object_sample_bytes || !recording() || is_paused() ||
        current_thread.ignoring || code_map_holds(object))
        return;
    struct census_entry entry = takes_censuses ? census_add(size) : (struct census_entry){.bytes = size};
    if (!entry.bytes) return;
    void *isolate = observer->profiler->isolate;
    current_thread.ignoring++;
    if (process.settings.retainers) v8_recent_functions_note(isolate, &caller, make_handle);
    void *handle = make_handle(isolate, object | HEAP_OBJECT_TAG);
    if (takes_censuses)
        count_until_death(isolate, handle, entry);
    else
        api.make_weak(handle, handle, on_death, 0);
    current_thread.ignoring--;
    struct v8_stale_position stale = v8_interpreter_update_position(isolate, &caller);
    record_event((struct event){.type = RECORD_OBJECT, .address = (uint64_t)handle, .size = entry.bytes},
                 &caller);
    v8_interpreter_restore_position(stale);
}

/* V8 calls at the object that holds the last of so many bytes, and counts the next from that object's end. */
static intptr_t next_step_size(void *observer) {
    (void)observer;
    uint64_t mean = process.settings.object_sample_bytes;
    int64_t bytes = takes_censuses              ? census_draw_interval()
                    : mean && process_records() ? sampler_draw_interval(mean)
                                                : IDLE_STEP_BYTES;
    return (bytes < INT32_MAX / 2 ? bytes : INT32_MAX / 2) / WORD_BYTES * WORD_BYTES + WORD_BYTES;
}

/* V8 never destroys the observer, since it has forgotten the profiler. */
static const struct observer_methods methods = {.step = v8_observer_step, .next_step_size = next_step_size};

/* A worker has disposed of its isolate by now. */
static void on_thread_end(void *profiler) {
    record_without_stack(RECORD_HEAP_GONE, NULL, 0);
    api.delete(profiler);
}

bool v8_objects_find(long v8_major) {
    api = (__typeof__(api)){
        symbol_find("_ZN2v87Isolate15GetHeapProfilerEv"),
        symbol_find("_ZN2v812HeapProfiler25StartSamplingHeapProfilerEmiNS0_13SamplingFlagsE"),
        symbol_find("_ZN2v812HeapProfiler24StopSamplingHeapProfilerEv"),
        symbol_find("_ZN2v87Isolate21AddGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_"),
        symbol_find("_ZN2v812api_internal18GlobalizeReferenceEPNS_8internal7IsolateEPm"),
        symbol_find("_ZN2v812api_internal18GlobalizeReferenceEPNS_8internal7IsolateEm"),
        symbol_find(
            "_ZN2v812api_internal8MakeWeakEPmPvPFvRKNS_16WeakCallbackInfoIvEEENS_16WeakCallbackTypeE"),
        symbol_find("_ZN2v812api_internal13DisposeGlobalEPm"),
        symbol_find("_ZdlPv"),
        symbol_find("_Znwm"),
        symbol_find("_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_"),
        symbol_find("_ZN2v87Isolate34RequestGarbageCollectionForTestingENS0_21GarbageCollectionTypeE"),
    };
    return has_api = v8_major >= OLDEST_V8 && api.heap_profiler && api.start_sampling && api.stop_sampling &&
                     api.before_collection && (api.handle_from_slot || api.handle_from_value) &&
                     api.make_weak && api.dispose && api.delete &&libc.key_create &&
                     !libc.key_create(&thread_end, on_thread_end);
}

void v8_objects_prepare(void) {
    enum { FOLD_WITHIN_A_LITERAL = 1 };
    if (!process.settings.object_sample_bytes) return;
    /* Objects that are made with one allocation would all have the line and the lifetime of the first. */
    v8_flag_set("turbo_allocation_folding", false);
    v8_flag_set_number("maglev_allocation_folding", FOLD_WITHIN_A_LITERAL);
    takes_censuses = census_is_on();
    if (!takes_censuses) return;
    if (v8_flag_is_on("freeze_flags_after_init")) v8_flag_set("expose_gc", true);
    /* Which function an object is charged to must not depend on when the optimiser ran. */
    v8_flag_set("turbo_inlining", false);
    v8_flag_set("maglev_inlining", false);
}

static bool is_as_expected(const struct sampling_profiler *profiler, const void *isolate, uint64_t rate) {
    return address_is_readable((uint64_t)profiler) &&
           address_is_readable((uint64_t)&profiler->observer.rate) && profiler->isolate == isolate &&
           profiler->observer.profiler == profiler && profiler->observer.heap == profiler->heap &&
           profiler->observer.step_size == rate && profiler->observer.rate == rate;
}

static bool take_over_profiler(void *isolate) {
    struct sampling_profiler **fields = api.heap_profiler(isolate);
    uint64_t rate = process.settings.object_sample_bytes + WORD_BYTES;
    if (!api.start_sampling(fields, rate, 0, 0)) return false;
    for (size_t i = 0; i < SEARCHED_WORDS && address_is_readable((uint64_t)&fields[i]); i++) {
        struct sampling_profiler *profiler = fields[i];
        if ((uint64_t)profiler % WORD_BYTES || !is_as_expected(profiler, isolate, rate)) continue;
        profiler->observer.methods = methods.destructors;
        fields[i] = NULL;
        libc.key_set(thread_end, profiler);
        return true;
    }
    api.stop_sampling(fields);
    return false;
}

static void announce(void) {
    if (recording())
        record_metadata(&(struct metadata){
            .kind = METADATA_OBJECTS,
            .objects = {takes_censuses ? CENSUS_SAMPLE_BYTES : process.settings.object_sample_bytes, false}});
}

bool v8_objects_sample(void *isolate) {
    if (takes_censuses && !(api.new &&api.interrupt &&api.collect)) return false;
    /* The main context exists by now, so it gets no `gc` function, which programs test for. No worker runs
     * yet. */
    static atomic_bool has_main;
    if (takes_censuses && !atomic_exchange(&has_main, true) && !v8_flag_is_on("expose_gc"))
        v8_flag_set("expose_gc", true);
    current_thread.ignoring++;
    bool is_sampled = take_over_profiler(isolate);
    if (is_sampled) api.before_collection(isolate, v8_on_collection, GC_YOUNG | GC_FULL | GC_MARKING);
    current_thread.ignoring--;
    if (is_sampled) announce();
    if (is_sampled && takes_censuses) census_taken();
    return is_sampled;
}

void v8_objects_resume(void *isolate) {
    if (!process.settings.object_sample_bytes) return;
    if (has_api && libc.key_get(thread_end))
        announce();
    else if (!has_api || !v8_objects_sample(isolate))
        record_warning(
            "JS objects are not sampled, because V8's sampler is in use, or not as memtrack expects.");
}
