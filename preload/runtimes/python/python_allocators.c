#include "preload/runtimes/python/python_allocators.h"

#include "preload/arch/stubs.h"
#include "preload/record/blocks.h"
#include "preload/runtimes/python/python_exit.h"
#include "preload/runtimes/python/python_free_lists.h"
#include "preload/runtimes/python/python_objects.h"

enum { DOMAIN_RAW, DOMAIN_MEMORY, DOMAIN_OBJECT, DOMAIN_COUNT };

static struct python_allocator originals[DOMAIN_COUNT];
static bool is_wrapped, is_buried; /* under wrappers that the program has added, as tracemalloc does */

/* What the allocator gets from malloc or mmap meanwhile would count these blocks twice. */
#define INSIDE(call)                   \
    ({                                 \
        current_thread.in_allocator++; \
        void *result = (call);         \
        current_thread.in_allocator--; \
        result;                        \
    })

/* Only the raw domain is called without the GIL. */
static void close_free_lists(const struct python_allocator *next) {
    if (next != &originals[DOMAIN_RAW]) python_free_lists_close();
}

HIDDEN void *exact_malloc(void *next, size_t size);
CALLBACK(exact_malloc, 2);
void *hook_exact_malloc(struct python_allocator *next, size_t size, struct registers caller) {
    close_free_lists(next);
    return heap_allocated(INSIDE(next->malloc(next->context, size)), size, &caller);
}

HIDDEN void *exact_calloc(void *next, size_t count, size_t size);
CALLBACK(exact_calloc, 3);
void *hook_exact_calloc(struct python_allocator *next, size_t count, size_t size, struct registers caller) {
    close_free_lists(next);
    return heap_allocated(INSIDE(next->calloc(next->context, count, size)), count * size, &caller);
}

HIDDEN void *exact_realloc(void *next, void *old, size_t size);
/* Python's realloc to no bytes is an allocation, not a free. */
CALLBACK(exact_realloc, 3);
void *hook_exact_realloc(struct python_allocator *next, void *old, size_t size, struct registers caller) {
    struct resize resize = heap_resizing(old, &caller);
    void *block = INSIDE(next->realloc(next->context, old, size));
    heap_resize_ended(resize, block != NULL, block, size, &caller);
    return block;
}

static void exact_free(void *context, void *block) {
    const struct python_allocator *next = context;
    python_exit_notice();
    heap_freeing(block, RETURN_ADDRESS());
    current_thread.in_allocator++;
    next->free(next->context, block);
    current_thread.in_allocator--;
}

static const struct python_allocator exact = {NULL, exact_malloc, exact_calloc, exact_realloc, exact_free};

static void raw_free(void *context, void *block) {
    python_exit_notice();
    originals[DOMAIN_RAW].free(context, block);
}

static bool ends_in_malloc(int domain, size_t size) {
    const struct python_allocator *allocator = &originals[domain];
    struct malloc_trace trace = malloc_trace_begin();
    void *block = allocator->malloc(allocator->context, size);
    bool is_mallocs = malloc_trace_has(trace, block);
    allocator->free(allocator->context, block);
    return is_mallocs;
}

static void wrap(int domain, struct python_allocator wrapper) {
    wrapper.context = &originals[domain];
    python.set_allocator(domain, &wrapper);
}

static void wrap_objects(struct python_allocator wrapper, bool closes_free_lists) {
    if (closes_free_lists && !python_free_lists_start())
        record_warning(
            "This build of Python keeps its free lists where memtrack did not find them. "
            "A tuple, float, list or dict can be charged to the line that first used its memory.");
    wrap(DOMAIN_MEMORY, wrapper);
    wrap(DOMAIN_OBJECT, wrapper);
}

void python_allocators_wrap(void) {
    enum { SMALL = 64, LARGE = 4 * PYTHON_SMALL_BYTES_MAX };
    struct python_allocator present;
    python.get_allocator(DOMAIN_RAW, &present);
    if (present.free == raw_free || present.free == exact_free) return;
    if (is_buried) return python_objects_announce();
    for (int domain = 0; domain < DOMAIN_COUNT; domain++) python.get_allocator(domain, &originals[domain]);
    is_wrapped = true;
    bool raw_is_seen = ends_in_malloc(DOMAIN_RAW, LARGE),
         small_is_seen = ends_in_malloc(DOMAIN_OBJECT, SMALL);
    if (raw_is_seen) {
        struct python_allocator raw = originals[DOMAIN_RAW];
        raw.free = raw_free;
        python.set_allocator(DOMAIN_RAW, &raw);
    } else {
        wrap(DOMAIN_RAW, exact);
    }
    bool own_heap = !ends_in_malloc(DOMAIN_OBJECT, LARGE), samples = process.settings.object_sample_bytes;
    if (process.settings.python_objects)
        wrap_objects(exact, true);
    else if (small_is_seen || !(samples || own_heap))
        return;
    else if (python_objects_start(own_heap))
        wrap_objects(python_objects_sampler, samples);
    else
        record_warning(
            "Python's objects are not sampled, because there was no memory to keep track of them.");
}

void python_allocators_unwrap(void) {
    if (!is_wrapped) return;
    is_buried = false;
    for (int domain = 0; domain < DOMAIN_COUNT; domain++) {
        struct python_allocator present;
        python.get_allocator(domain, &present);
        is_buried |= present.context != &originals[domain] && present.free != raw_free &&
                     present.free != originals[domain].free;
    }
    if (is_buried) return;
    for (int domain = 0; domain < DOMAIN_COUNT; domain++) python.set_allocator(domain, &originals[domain]);
    python_objects_stop();
    python_free_lists_stop();
    is_wrapped = false;
}
