#include "preload/hooks/pools.h"

#include "preload/arch/stubs.h"
#include "preload/record/blocks.h"

/* A pool's first block often has the address of the malloc block that it was cut from. */
static void *as_pool_block(const void *block) { return (void *)((uint64_t)block ^ POOL_ADDRESS_BIT); }

/* The entry stub. */
void pool_alloc(const void *block, size_t size);

CALLBACK(pool_alloc, 2);
void hook_pool_alloc(const void *block, size_t size, struct registers caller) {
    if (block) heap_allocated(as_pool_block(block), size, &caller);
}

static void pool_free(const void *block) {
    if (block) heap_freeing(as_pool_block(block), RETURN_ADDRESS());
}

static void pool_free_range(const void *start, size_t size) {
    heap_freeing_range(as_pool_block(start), size, RETURN_ADDRESS());
}

static void pool_backing_begin(void) { current_thread.in_allocator++; }

static void pool_backing_end(void) {
    if (current_thread.in_allocator) current_thread.in_allocator--;
}

const struct memtrack_pool_calls_ pool_calls = {pool_alloc, pool_free, pool_free_range, pool_backing_begin,
                                                pool_backing_end};
