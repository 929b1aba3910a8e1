/* The C allocator's hooks. */
#include "preload/hooks/heap.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "preload/arch/stubs.h"
#include "preload/hooks/musl/outer_call.h"
#include "preload/hooks/next.h"
#include "preload/record/blocks.h"
#include "preload/record/stale_words.h"

/* musl's calloc and its aligned functions call the malloc hook. That call is neither recorded nor counted
 * down. */
static THREAD_LOCAL bool is_nested;

#define WITHOUT_NESTED(call)                     \
    (ON_MUSL ? ({                                \
        bool was_nested = is_nested;             \
        int64_t bytes_left = sampler_bytes_left; \
        is_nested = true;                        \
        __auto_type result = (call);             \
        is_nested = was_nested;                  \
        sampler_bytes_left = bytes_left;         \
        result;                                  \
    })                                           \
             : (call))

INLINE const struct registers *origin(const struct registers *caller) {
    return ON_MUSL ? outer_call_or(caller) : caller;
}

INLINE void *fresh_block(void *block, size_t size, const struct registers *caller) {
    if (ON_MUSL && is_nested) return block;
    return heap_allocated(without_stale_words(block, size), size, origin(caller));
}

SAMPLING(malloc, sampler_bytes_left, next_functions);
void *hook_malloc(size_t size, struct registers caller) {
    return fresh_block(NEXT(malloc)(size), size, &caller);
}

HIDDEN_STUB("malloc_without_skip", ARCH_CALL_WITH_REGISTERS("hook_malloc", "1"));

/* A thread that has not recorded yet can have bytes left from an earlier attachment. */
INLINE bool is_unsampled(size_t size) { return size < (uint64_t)sampler_bytes_left && recorder_has_thread(); }

static __attribute__((noinline)) void *calloc_and_record(size_t count, size_t size,
                                                         const struct registers *caller) {
    return heap_allocated(WITHOUT_NESTED(NEXT(calloc)(count, size)), count * size, origin(caller));
}

CAPTURING(calloc, 2);
void *hook_calloc(size_t count, size_t size, struct registers caller) {
    if (!is_unsampled(count * size) || range_holds(&loader_code, caller.slot[REGISTER_PC]))
        return calloc_and_record(count, size, &caller);
    sampler_bytes_left -= (int64_t)(count * size);
    return WITHOUT_NESTED(NEXT(calloc)(count, size));
}

static __attribute__((noinline)) void *realloc_and_record(void *block, size_t size,
                                                          const struct registers *caller) {
    struct resize resize = heap_resizing(block, caller);
    __typeof__(&realloc) next = NEXT(realloc);
    size_t kept = unlikely(process.settings.retainers) ? stale_words_kept_by_resize(block) : SIZE_MAX;
    char *resized = next(block, size);
    if (resized && kept < size) stale_words_clear(resized + kept, size - kept);
    return heap_resized(resize, resized, size, origin(caller));
}

CAPTURING(realloc, 2);
void *hook_realloc(void *block, size_t size, struct registers caller) {
    if (!is_unsampled(size) || !sampler_lets_pass(block)) return realloc_and_record(block, size, &caller);
    sampler_bytes_left -= (int64_t)size;
    return ((__typeof__(&realloc))next_functions[HOOK_realloc])(block, size);
}

/* libc's own would call the realloc hook, and other allocators may not have one. */
CAPTURING(reallocarray, 3);
void *hook_reallocarray(void *block, size_t count, size_t size, struct registers caller) {
    __typeof__(&reallocarray) next = NEXT(reallocarray);
    /* The block is then from an allocator ahead of this library, which only libc's own call reaches. */
    if (unlikely(allocator_libraries.bypass_hooks)) return next(block, count, size);
    if (!__builtin_mul_overflow(count, size, &size)) return hook_realloc(block, size, caller);
    errno = ENOMEM;
    return NULL;
}

CAPTURING(posix_memalign, 3);
int hook_posix_memalign(void **out, size_t alignment, size_t size, struct registers caller) {
    int error = WITHOUT_NESTED(NEXT(posix_memalign)(out, alignment, size));
    if (!error) fresh_block(*out, size, &caller);
    return error;
}

CAPTURING(aligned_alloc, 2);
void *hook_aligned_alloc(size_t alignment, size_t size, struct registers caller) {
    return fresh_block(WITHOUT_NESTED(NEXT(aligned_alloc)(alignment, size)), size, &caller);
}

CAPTURING(memalign, 2);
void *hook_memalign(size_t alignment, size_t size, struct registers caller) {
    return fresh_block(WITHOUT_NESTED(NEXT(memalign)(alignment, size)), size, &caller);
}

CAPTURING(valloc, 1);
void *hook_valloc(size_t size, struct registers caller) {
    return fresh_block(WITHOUT_NESTED(NEXT(valloc)(size)), size, &caller);
}

CAPTURING(pvalloc, 1);
void *hook_pvalloc(size_t size, struct registers caller) {
    return fresh_block(((__typeof__(&valloc))next_function(HOOK_pvalloc))(size), size, &caller);
}

static __attribute__((noinline)) void record_and_free(void *block, uint64_t caller) {
    heap_freeing(block, caller);
    __typeof__(&free) next = NEXT(free);
    if (process.settings.sample_bytes && process.phase == STARTED) sampler_open();
    next(block);
}

EXPORT void free(void *block) {
    if (sampler_lets_pass(block))
        ((__typeof__(&free))next_functions[HOOK_free])(block);
    else if (block)
        record_and_free(block, RETURN_ADDRESS());
    else
        NEXT(free)(block);
}
