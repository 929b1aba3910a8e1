#include "preload/runtimes/python/python_objects.h"

#include "preload/arch/stubs.h"
#include "preload/record/address_marks.h"
#include "preload/record/blocks.h"
#include "preload/record/census.h"
#include "preload/runtimes/python/python_exit.h"
#include "preload/runtimes/python/python_free_lists.h"

/* A region is often a test with a limit, and small, so it gets 32 times the samples. */
enum { REGION_DENSITY_BITS = 5 };

/* A thread's first allocation draws its interval. */
static THREAD_LOCAL int64_t bytes_left;
static THREAD_LOCAL struct {
    bool is_drawn;
    uint8_t density_bits;
} interval;

static size_t smallest_recorded;
static bool takes_censuses;

void python_objects_redraw(void) {
    interval.is_drawn = false;
    bytes_left = 0;
}

static int64_t draw_interval(void) {
    uint64_t mean = process.settings.object_sample_bytes;
    interval.is_drawn = true;
    if (!mean) return INT64_MAX;
    if (takes_censuses) {
        if (python.is_initialized()) census_begin_program();
        return census_draw_interval();
    }
    interval.density_bits = process.open_regions && !process.settings.sample_bytes ? REGION_DENSITY_BITS : 0;
    return sampler_draw_interval(mean >> interval.density_bits);
}

/* One call that needs more than passing on. */
struct request {
    size_t size;
    bool is_large;
    struct malloc_trace trace;
};

static struct request begin(size_t size) {
    if (process.settings.object_sample_bytes) python_free_lists_close();
    struct request request = {size, size >= smallest_recorded, malloc_trace_begin()};
    current_thread.in_allocator += request.is_large;
    return request;
}

static void record_large(void *block, size_t size, const struct registers *caller) {
    heap_allocated(block, size, caller);
    bool may_be_recorded = !process.settings.sample_bytes || sampler_may_hold(block);
    if (may_be_recorded && !address_mark(block)) recorder_count_loss(LOSS_SAMPLE);
}

static void record_sample(void *block, size_t size, const struct registers *caller) {
    if (!recording() || is_paused() || current_thread.ignoring) return;
    if (takes_censuses) {
        size = census_add(size).bytes;
        census_do_without();
    }
    if (!size) return;
    if (!address_mark(block))
        recorder_count_loss(LOSS_SAMPLE);
    else
        record_event((struct event){.type = RECORD_OBJECT_BLOCK,
                                    .address = (uint64_t)block,
                                    .size = size,
                                    .use = interval.density_bits},
                     caller);
}

static void *end(struct request request, void *block, const struct registers *caller) {
    current_thread.in_allocator -= request.is_large;
    /* A large block that has shrunk stays with malloc, where it is seen already. */
    bool is_object = block && !request.is_large && !malloc_trace_has(request.trace, block);
    if (block && request.is_large) record_large(block, request.size, caller);
    if (!interval.is_drawn) bytes_left = draw_interval() - (int64_t)request.size;
    if (bytes_left >= 0) return block;
    if (is_object) record_sample(block, request.size, caller);
    bytes_left = draw_interval();
    return block;
}

static struct resize unmark(const void *block) {
    address_unmark(block);
    python_exit_notice();
    if (process.settings.sample_bytes) sampler_releases(block);
    return (struct resize){block, recording() ? recorder_stamp() : 0};
}

static void record_end_of(struct resize resize) {
    if (resize.ticks)
        record_event(
            (struct event){.type = RECORD_FREE, .ticks = resize.ticks, .address = (uint64_t)resize.old},
            NULL);
}

HIDDEN void *watched_malloc(void *next, size_t size);
CALLBACK(watched_malloc, 2);
void *hook_watched_malloc(struct python_allocator *next, size_t size, struct registers caller) {
    struct request request = begin(size);
    return end(request, next->malloc(next->context, size), &caller);
}

HIDDEN void *watched_calloc(void *next, size_t count, size_t size);
CALLBACK(watched_calloc, 3);
void *hook_watched_calloc(struct python_allocator *next, size_t count, size_t size, struct registers caller) {
    struct request request = begin(count * size);
    return end(request, next->calloc(next->context, count, size), &caller);
}

HIDDEN void *watched_realloc(void *next, void *old, size_t size);
CALLBACK(watched_realloc, 3);
void *hook_watched_realloc(struct python_allocator *next, void *old, size_t size, struct registers caller) {
    bool was_marked = address_is_marked(old);
    struct resize resize = was_marked ? unmark(old) : (struct resize){0};
    struct request request = begin(size);
    void *block = next->realloc(next->context, old, size);
    if (block)
        record_end_of(resize);
    else if (was_marked)
        address_mark(old);
    return end(request, block, &caller);
}

static __attribute__((noinline)) void watched_free(const struct python_allocator *next, void *block) {
    record_end_of(unmark(block));
    next->free(next->context, block);
}

/* Python has refused sizes that are negative as signed numbers. */
INLINE bool passes(size_t size) {
    return likely((bytes_left -= (int64_t)size) >= 0 && size < smallest_recorded &&
                  !python_free_lists_are_open());
}

static void *sample_malloc(void *context, size_t size) {
    const struct python_allocator *next = context;
    return passes(size) ? next->malloc(next->context, size) : watched_malloc(context, size);
}

static void *sample_calloc(void *context, size_t count, size_t size) {
    const struct python_allocator *next = context;
    return passes(count * size) ? next->calloc(next->context, count, size)
                                : watched_calloc(context, count, size);
}

static void *sample_realloc(void *context, void *old, size_t size) {
    const struct python_allocator *next = context;
    return passes(size) && !address_is_marked(old) ? next->realloc(next->context, old, size)
                                                   : watched_realloc(context, old, size);
}

static void sample_free(void *context, void *block) {
    const struct python_allocator *next = context;
    if (unlikely(address_is_marked(block)))
        watched_free(next, block);
    else
        next->free(next->context, block);
}

const struct python_allocator python_objects_sampler = {NULL, sample_malloc, sample_calloc, sample_realloc,
                                                        sample_free};

static struct python_arena_allocator arenas;

/* Python takes the chunks of its own stack of frames here too. */
static void *map_arena(void *context, size_t size) {
    enum { ARENA_BYTES_MIN = 256 << 10 };
    if (size >= ARENA_BYTES_MIN && recording())
        record_event((struct event){.type = RECORD_OBJECT_PAGES}, NULL);
    return arenas.map(context, size);
}

void python_objects_announce(void) {
    if (!smallest_recorded || !process.settings.object_sample_bytes) return;
    record_metadata(&(struct metadata){
        .kind = METADATA_OBJECTS,
        .objects = {takes_censuses ? CENSUS_SAMPLE_BYTES : process.settings.object_sample_bytes,
                    smallest_recorded != SIZE_MAX}});
}

bool python_objects_start(bool own_heap) {
    if (!address_marks_init()) return false;
    smallest_recorded = own_heap ? PYTHON_SMALL_BYTES_MAX + 1 : SIZE_MAX;
    if (!process.settings.object_sample_bytes) return true;
    takes_censuses = census_is_on();
    python.get_arena_allocator(&arenas);
    python.set_arena_allocator(&(struct python_arena_allocator){arenas.context, map_arena, arenas.unmap});
    python_objects_announce();
    return true;
}

void python_objects_stop(void) {
    struct python_arena_allocator present;
    python.get_arena_allocator(&present);
    if (present.map == map_arena) python.set_arena_allocator(&arenas);
}
