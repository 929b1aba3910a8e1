#include "preload/stack/bounds.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "common/events.h"
#include "preload/arch/arch.h"
#include "preload/process/symbols.h"

enum {
    DESCRIPTOR_WORDS = 216,
    THREAD_STACK_MIN = 8192,
    ABOVE_DESCRIPTOR_MAX = 1 << 24,
    LOWEST_MAPPING = 1 << 16,
};

static pthread_t first_thread;
static size_t static_tls_bytes, page_bytes;
static uint64_t first_thread_room; /* the kernel places no other mapping this close to the top */

void stack_bounds_init(void) {
    if (!own_object_came_late()) first_thread = pthread_self();
    page_bytes = getauxval(AT_PAGESZ);
    struct rlimit limit = {0};
    SYS_CALL(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
    first_thread_room = limit.rlim_cur < STACK_BYTES_MAX ? limit.rlim_cur : STACK_BYTES_MAX;
    void (*tls_info)(size_t *, size_t *) = symbol_find("_dl_get_tls_static_info");
    size_t alignment;
    if (tls_info) tls_info(&static_tls_bytes, &alignment);
}

static uint64_t round_to_block(uint64_t address) {
    return (address + STACK_BLOCK_BYTES - 1) & -(uint64_t)STACK_BLOCK_BYTES;
}

static struct stack_bounds bounds_between(uint64_t start, uint64_t top) {
    return (struct stack_bounds){
        .floor = top - start > STACK_BYTES_MAX ? top - STACK_BYTES_MAX : start, .low = top, .top = top};
}

/* For any thread but the first, musl only reads the descriptor.
 */
static struct stack_bounds ask_musl(void) {
#if ON_MUSL
    pthread_attr_t attributes;
    void *start;
    size_t size;
    if (!pthread_getattr_np(pthread_self(), &attributes) &&
        !pthread_attr_getstack(&attributes, &start, &size))
        return bounds_between((uint64_t)start, round_to_block((uint64_t)start + size));
#endif
    return (struct stack_bounds){0};
}

/*
 * glibc keeps a thread's descriptor and static TLS at the top of its stack's memory, and the descriptor holds
 * that memory's address and size side by side. Their offset differs between versions, so it is searched for.
 */
static struct stack_bounds search_descriptor(void) {
    uint64_t self = (uint64_t)pthread_self();
    const uint64_t *words = (const uint64_t *)self;
    for (size_t i = 0; i + 1 < DESCRIPTOR_WORDS; i++) {
        uint64_t start = words[i], size = words[i + 1], end = start + size;
        if (start < LOWEST_MAPPING || start >= self || self - start < THREAD_STACK_MIN || end <= self ||
            end - self > ABOVE_DESCRIPTOR_MAX || size <= static_tls_bytes)
            continue;
        uint64_t top = round_to_block(end - static_tls_bytes < self ? end - static_tls_bytes : self);
        return bounds_between(start, top);
    }
    return (struct stack_bounds){0};
}

void stack_bounds_find(struct stack_bounds *bounds) {
    uint64_t top = round_to_block((uint64_t)process_stack_end);
    struct stack_bounds found = {.floor = top - STACK_BYTES_MAX, .low = top, .top = top};
    /* A forked child's only thread has its pid too, but can have come from any thread. */
    if (!first_thread && SYS_CALL(SYS_gettid) == sys_getpid() &&
        (top - (uint64_t)&found < first_thread_room || !search_descriptor().top))
        first_thread = pthread_self();
    if (pthread_self() != first_thread) found = ON_MUSL ? ask_musl() : search_descriptor();
    found.signal_stack = bounds->signal_stack;
    *bounds = found;
}

/* Everything between a frame that is running and the top belongs to the same mapping. */
static bool is_above_running_frame(const struct stack_bounds *bounds, uint64_t address) {
    uint64_t here = (uint64_t)__builtin_frame_address(0);
    uint64_t floor = pthread_self() == first_thread ? bounds->top - first_thread_room : bounds->floor;
    return here >= floor && address >= here;
}

/*
 * Between the floor and the stack there can be a guard page or, on the first thread, other mappings. Those
 * are kept apart from it by a gap, which msync reports.
 */
bool stack_bounds_extend(struct stack_bounds *bounds, uint64_t address) {
    if (address < bounds->floor || address >= bounds->top) return false;
    uint64_t page = address & -page_bytes;
    if (!is_above_running_frame(bounds, address)) {
        if (pthread_self() == first_thread && SYS_CALL(SYS_msync, page, bounds->low - page, MS_ASYNC))
            return false;
        if (!address_is_readable(address)) return false;
    }
    bounds->low = page > bounds->floor ? page : bounds->floor;
    return true;
}
