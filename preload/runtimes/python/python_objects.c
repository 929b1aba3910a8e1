#include "preload/runtimes/python/python_objects.h"

#include "preload/arch/stubs.h"
#include "preload/process/symbols.h"
#include "preload/record/blocks.h"

enum { DOMAIN_MEMORY = 1, DOMAIN_OBJECT = 2 };

/* PyMemAllocatorEx */
struct allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
};

/* Entry stubs. */
void *python_malloc(void *context, size_t size);
void *python_calloc(void *context, size_t count, size_t size);
void *python_realloc(void *context, void *block, size_t size);

static size_t smallest_recorded;

/* What the allocator gets from malloc or mmap meanwhile would count these blocks twice. */
#define INSIDE(call)                   \
    ({                                 \
        current_thread.in_allocator++; \
        void *result = (call);         \
        current_thread.in_allocator--; \
        result;                        \
    })

static void *allocated(void *block, size_t size, const struct registers *caller) {
    return size < smallest_recorded ? block : heap_allocated(block, size, caller);
}

CALLBACK(python_malloc, 2);
void *hook_python_malloc(struct allocator *next, size_t size, struct registers caller) {
    return allocated(INSIDE(next->malloc(next->context, size)), size, &caller);
}

CALLBACK(python_calloc, 3);
void *hook_python_calloc(struct allocator *next, size_t count, size_t size, struct registers caller) {
    return allocated(INSIDE(next->calloc(next->context, count, size)), count * size, &caller);
}

/* Python's realloc to no bytes is an allocation, not a free. */
CALLBACK(python_realloc, 3);
void *hook_python_realloc(struct allocator *next, void *old, size_t size, struct registers caller) {
    struct resize resize = heap_resizing(old, &caller);
    void *block = INSIDE(next->realloc(next->context, old, size));
    heap_resize_ended(resize, block != NULL);
    return allocated(block, size, &caller);
}

static void python_free(void *context, void *block) {
    const struct allocator *next = context;
    heap_freeing(block, RETURN_ADDRESS());
    current_thread.in_allocator++;
    next->free(next->context, block);
    current_thread.in_allocator--;
}

void python_objects_track(size_t smallest) {
    static struct allocator next[DOMAIN_OBJECT + 1];
    void (*get)(int, struct allocator *) = symbol_find("PyMem_GetAllocator");
    void (*set)(int, struct allocator *) = symbol_find("PyMem_SetAllocator");
    smallest_recorded = smallest;
    for (int domain = DOMAIN_MEMORY; get && set && domain <= DOMAIN_OBJECT; domain++) {
        get(domain, &next[domain]);
        set(domain,
            &(struct allocator){&next[domain], python_malloc, python_calloc, python_realloc, python_free});
    }
}
