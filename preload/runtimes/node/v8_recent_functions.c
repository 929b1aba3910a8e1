#include "preload/runtimes/node/v8_recent_functions.h"

#include "preload/process/symbols.h"
#include "preload/record/recorder.h"

enum {
    REMEMBERED = 256,
    FRAMES_SEARCHED = 48,
    HEAP_OBJECT_TAG = 1,
    /* V8's own frames have their type where a function's has its context. */
    ENTRY_FRAME = 2,
    CONSTRUCT_ENTRY_FRAME = 4,
    EXIT_FRAME = 6,
};

static struct {
    void (*make_weak)(uint64_t **handle); /* V8 clears it when the object dies */
    void (*make_strong)(uint64_t *handle);
    void (*dispose)(uint64_t *handle);
} api;

/* It stays mapped, as V8 writes to it until the isolate has gone. */
static THREAD_LOCAL struct recent {
    uint64_t *handles[REMEMBERED];
    uint32_t next;
    bool is_held;
} * recent;

void v8_recent_functions_find(void) {
    api = (__typeof__(api)){symbol_find("_ZN2v812api_internal8MakeWeakEPPm"),
                            symbol_find("_ZN2v812api_internal9ClearWeakEPm"),
                            symbol_find("_ZN2v812api_internal13DisposeGlobalEPm")};
}

static uint64_t shape_of(uint64_t value) {
    return value % 8 == HEAP_OBJECT_TAG && address_is_readable(value) ? *(uint64_t *)(value - HEAP_OBJECT_TAG)
                                                                      : 0;
}

/* The shape of all shapes is its own. */
static bool is_object(uint64_t value) {
    uint64_t last = shape_of(shape_of(value));
    return last && shape_of(last) == last;
}

static bool is_remembered(uint64_t function) {
    for (size_t i = 0; i < REMEMBERED; i++)
        if (recent->handles[i] && *recent->handles[i] == function) return true;
    return false;
}

/* The functions of the innermost run of JS frames. Returns how many. */
static size_t find_running(const struct registers *caller, uint64_t functions[FRAMES_SEARCHED]) {
    uint64_t sp = caller->slot[REGISTER_SP], top = current_thread.bounds.top;
    if (!stack_bounds_hold(&current_thread.bounds, sp)) return 0;
    size_t count = 0;
    bool is_generated = false;
    const uint64_t *frame = (uint64_t *)caller->slot[REGISTER_FP];
    for (int i = 0; i < FRAMES_SEARCHED; i++, frame = (uint64_t *)*frame) {
        if ((uint64_t)frame % 8 || (uint64_t)frame < sp + 16 || (uint64_t)frame >= top - 16) break;
        sp = (uint64_t)frame;
        if (is_generated && (frame[-1] == ENTRY_FRAME || frame[-1] == CONSTRUCT_ENTRY_FRAME)) break;
        is_generated |= frame[-1] == EXIT_FRAME;
        if (is_generated && frame[-1] % 8 == HEAP_OBJECT_TAG) functions[count++] = frame[-2];
    }
    return count;
}

void v8_recent_functions_note(void *isolate, const struct registers *caller,
                              void *(*make_handle)(void *isolate, uint64_t value)) {
    if (!api.make_weak || !api.make_strong || !api.dispose ||
        !(recent || (recent = sys_map_private(sizeof *recent))))
        return;
    uint64_t functions[FRAMES_SEARCHED];
    for (size_t i = find_running(caller, functions); i-- > 0;) {
        if (is_remembered(functions[i]) || !is_object(functions[i])) continue;
        uint64_t **handle = &recent->handles[recent->next++ % REMEMBERED];
        if (*handle) api.dispose(*handle);
        *handle = make_handle(isolate, functions[i]);
        api.make_weak(handle);
    }
}

bool v8_recent_functions_any_runs(const struct registers *caller) {
    uint64_t functions[FRAMES_SEARCHED];
    return find_running(caller, functions);
}

void v8_recent_functions_hold(void) {
    if (!recent) return;
    recent->is_held = true;
    for (size_t i = 0; i < REMEMBERED; i++)
        if (recent->handles[i]) api.make_strong(recent->handles[i]);
}

bool v8_recent_functions_holds(uint64_t address) {
    return recent && recent->is_held && is_remembered(address | HEAP_OBJECT_TAG);
}
