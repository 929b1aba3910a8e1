#include "preload/runtimes/python/python_frames.h"

#include "preload/process/libc.h"
#include "preload/record/recorder.h"
#include "preload/record/script_names.h"
#include "preload/runtimes/python/python_code.h"
#include "preload/runtimes/python/python_waits.h"

enum {
    READER_GROUPS = 32,
    READER_WAIT_US = 100,
    READER_WAITS_MAX = 10000,
    OWNED_BY_INTERPRETER = 3, /* and above: it marks an entry from C, and lies on the C stack */
    CODE_TAG_BITS = 3,
};

/* One counter for all would make threads wait for its cache line. */
static struct { _Alignas(64) _Atomic uint32_t count; } readers[READER_GROUPS];

static atomic_bool is_trusted; /* a whole stack has been as expected */
static struct range loader;
static bool has_dynamic_variables; /* thread-local ones, which the loader finds, and may allocate or move */
static THREAD_LOCAL bool is_asking;

struct walk {
    struct writer *writer;
    struct script_frame *out;
    size_t count, anchored;
    bool is_careful, has_failed;
};

INLINE bool can_read(struct walk *walk, const void *object, size_t offset) {
    if (likely(!walk->is_careful)) return true;
    walk->has_failed |=
        !address_is_readable((uint64_t)object) || !address_is_readable((uint64_t)object + offset);
    return !walk->has_failed;
}

INLINE void anchor_at(struct walk *walk, uint64_t address) {
    while (walk->anchored < walk->count) walk->out[walk->anchored++].anchor = address & ENTRY_VALUE_MAX;
}

INLINE void *code_of(const void *frame) {
    return (void *)(FIELD(uintptr_t, frame, python.layout.code) & ~(uintptr_t)CODE_TAG_BITS);
}

INLINE void *innermost_frame(const void *state) {
    return python.layout.frame
               ? FIELD(void *, state, python.layout.frame)
               : FIELD(void *, FIELD(void *, state, python.layout.c_frame), python.layout.frame_of_c_frame);
}

INLINE bool marks_entry(const void *frame) {
    return python.layout.owner && FIELD(uint8_t, frame, python.layout.owner) >= OWNED_BY_INTERPRETER;
}

INLINE void add_frame(struct walk *walk, void *frame) {
    void *code = code_of(frame);
    if (code && can_read(walk, code, python.header_bytes) && python_type_of(code) == python.code_type)
        walk->count += python_code_describe(walk->writer, frame, code, &walk->out[walk->count]);
    else
        walk->has_failed = walk->is_careful;
}

/*
 * 3.9 keeps nothing on the C stack that leads to a frame. But whoever calls the interpreter holds on to the
 * frame, so its address is there, just above the call. Until then each anchor is its frame's address.
 */
static void search_for_anchors(struct walk *walk, uint64_t sp) {
    struct stack_bounds *bounds = &current_thread.bounds;
    const uint64_t *above = (const uint64_t *)(stack_bounds_hold(bounds, sp) ? bounds->top : sp);
    for (size_t i = walk->count; i-- > 0;) {
        const uint64_t *word = above;
        while ((uint64_t)word > sp && word[-1] != walk->out[i].anchor) word--;
        if ((uint64_t)word > sp) above = word - 1;
        walk->out[i].anchor = (uint64_t)above;
    }
}

INLINE void walk_frames(struct walk *walk, void *state, uint64_t sp) {
    const struct python_layout layout = python.layout;
    void *c_frame = layout.c_frame ? FIELD(void *, state, layout.c_frame) : NULL;
    void *frame = innermost_frame(state);
    for (; frame && walk->count < SCRIPT_DEPTH_MAX - 1; frame = FIELD(void *, frame, layout.caller)) {
        if (!can_read(walk, frame, layout.owner ? layout.owner : layout.position)) return;
        if (marks_entry(frame)) {
            anchor_at(walk, (uint64_t)frame);
            continue;
        }
        add_frame(walk, frame);
        if (python.minor == 9) anchor_at(walk, (uint64_t)frame);
        if (layout.outer_c_frame && (!layout.is_entry || FIELD(bool, frame, layout.is_entry))) {
            anchor_at(walk, (uint64_t)c_frame);
            if (!can_read(walk, c_frame, layout.outer_c_frame)) return;
            void *outer = FIELD(void *, c_frame, layout.outer_c_frame);
            if (outer) c_frame = outer;
        }
    }
    if (python.minor == 9) search_for_anchors(walk, sp);
    if (frame)
        walk->out[walk->count++] =
            (struct script_frame){.name = script_frames_name(walk->writer, "py::[outer Python frames]:")};
    anchor_at(walk, walk->anchored ? walk->out[walk->anchored - 1].anchor : sp);
}

/* Python's record of a thread's state can outlast the state, or name one that another thread runs. */
static bool runs_here(const void *state, uint64_t sp) {
    if (!python.layout.c_frame) return FIELD(pthread_t, state, python.layout.thread_id) == pthread_self();
    struct stack_bounds *bounds = &current_thread.bounds;
    uint64_t c_frame = FIELD(uint64_t, state, python.layout.c_frame);
    if (stack_bounds_hold(bounds, sp)) return c_frame >= sp && c_frame < bounds->top;
    return c_frame - sp < SIDE_STACK_BYTES_MAX || (c_frame >= bounds->floor && c_frame < bounds->top);
}

static void *state_of_thread(const struct registers *caller) {
    uint64_t sp = caller->slot[REGISTER_SP];
    bool is_busy = has_dynamic_variables && (is_asking || range_holds(&loader, caller->slot[REGISTER_PC]));
    if (is_busy && python.minor >= 15) return NULL;
    bool was_asking = is_asking;
    is_asking = true;
    void *state = python.threads_state();
    /* The states of all but the finalizing thread are being freed. */
    if (state && python.is_finalizing() && (is_busy || python.running_state() != state)) state = NULL;
    is_asking = was_asking;
    /* Before 3.12 that is the thread's first state, even while it runs a sub-interpreter. */
    if (python.minor < 12 && python.newest_interpreter() != python.main_interpreter()) {
        char *running = python.running_state();
        if (running && running != state &&
            address_is_readable((uint64_t)running + python.layout.c_frame + python.layout.thread_id) &&
            runs_here(running, sp))
            return running;
    }
    return state && runs_here(state, sp) ? state : NULL;
}

static COLD size_t walk_carefully(struct walk walk, void *state, uint64_t sp) {
    walk.is_careful = true;
    walk_frames(&walk, state, sp);
    if (!walk.has_failed) {
        if (walk.count) is_trusted = true;
        return walk.count;
    }
    script_frames_source = NULL;
    recorder_put_metadata(
        walk.writer,
        &(struct metadata){.kind = METADATA_WARNING,
                           .text = metadata_string(
                               "This build of Python keeps its frames in a way that memtrack does not know. "
                               "Only native frames are shown. `python -X perf` adds the functions' names.")});
    return 0;
}

static size_t read_frames(struct writer *writer, const struct registers *caller, struct script_frame *out) {
    _Atomic uint32_t *group =
        is_single_threaded() ? NULL : &readers[current_thread.serial % READER_GROUPS].count;
    if (group) ++*group;
    struct walk walk = {.writer = writer, .out = out};
    void *state = script_frames_source ? state_of_thread(caller) : NULL;
    if (!state) {
        python_waits_note_worker();
    } else if (unlikely(!atomic_load_explicit(&is_trusted, memory_order_relaxed))) {
        walk.count = walk_carefully(walk, state, caller->slot[REGISTER_SP]);
    } else {
        walk_frames(&walk, state, caller->slot[REGISTER_SP]);
    }
    if (group) --*group;
    return walk.count;
}

bool python_frames_start(void) {
    if (!python_code_start()) return false;
    is_trusted = false;
    if (!ON_MUSL) loader = object_range(loader_object());
    has_dynamic_variables = python.minor >= 12 && python.object != loaded_objects();
    script_frames_source = read_frames;
    return true;
}

void python_frames_visit(void *state, void (*visit)(void *frame, void *code, void *context), void *context) {
    if (!script_frames_source || !is_trusted) return;
    for (void *frame = innermost_frame(state); frame; frame = FIELD(void *, frame, python.layout.caller))
        if (!marks_entry(frame) && code_of(frame) && python_type_of(code_of(frame)) == python.code_type)
            visit(frame, code_of(frame), context);
}

void python_frames_stop(void) {
    script_frames_source = NULL;
    python_frames_await_readers();
}

void python_frames_await_readers(void) {
    int waits = 0;
    for (size_t i = 0; i < READER_GROUPS; i++)
        for (; readers[i].count && waits < READER_WAITS_MAX; waits++) sys_sleep_us(READER_WAIT_US);
}

void python_frames_after_fork(void) {
    for (size_t i = 0; i < READER_GROUPS; i++) readers[i].count = 0;
}
