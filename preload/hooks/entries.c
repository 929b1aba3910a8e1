#include "preload/hooks/entries.h"

#include "preload/process/symbols.h"
#include "preload/record/blocks.h"

enum entry_action {
    DO_ALLOCATE,
    DO_ALLOCATE_THROUGH, /* like posix_memalign */
    DO_COPY_STRING,      /* into a new block, unless the caller gives one */
    DO_RESIZE,           /* this and those below can free */
    DO_RESIZE_THROUGH,   /* like reallocarr */
    DO_RESIZE_OR_FREE,   /* like reallocf */
    DO_TRY_SIZE,         /* in place; it returns the size that the block has now */
    DO_FREE,
    DO_DESTROY_HEAP,
};

enum { ARGUMENTS = 6 };

#define ENTRY(name, kind, roles) HIDDEN void entry_##name(void);
#include "preload/hooks/entry_list.h"
#undef ENTRY

/* No pointers, which every process would have to relocate. */
static const struct description {
    char name[32];
    char roles[ARGUMENTS];
    uint8_t action;
} descriptions[ENTRY_COUNT] = {
#define ENTRY(name, kind, roles) {#name, roles, DO_##kind},
#include "preload/hooks/entry_list.h"
#undef ENTRY
};

void *entry_targets[ENTRY_COUNT];
const struct patched_entry *wide_patched_entry;

const char *entry_name(enum entry entry) { return descriptions[entry].name; }

enum entry entry_named(const char *name) {
    enum entry entry = 0;
    while (entry < ENTRY_COUNT && (*name != *entry_name(entry) || strcmp(name, entry_name(entry)) != 0))
        entry++;
    return entry;
}

bool entry_frees(enum entry entry) { return descriptions[entry].action >= DO_RESIZE; }

bool entry_may_throw(enum entry entry) {
    return strstr(entry_name(entry), "_new") || entry == ENTRY_duckdb_resize;
}

/* It has six arguments of its own, and passes them on to a function that is patched. */
bool entry_can_be_patched(enum entry entry) { return entry != ENTRY_mi_heap_recalloc_aligned_at; }

void *entry_stub(enum entry entry) {
    switch (entry) {
#define ENTRY(name, kind, roles) \
    case ENTRY_##name:           \
        return entry_##name;
#include "preload/hooks/entry_list.h"
#undef ENTRY
    default:
        return NULL;
    }
}

struct request {
    void *block;
    size_t size; /* SIZE_MAX if it overflows */
};

static struct request read_request(const char *roles, const uint64_t *arguments) {
    struct request request = {NULL, 1};
    for (size_t i = 0; roles[i]; i++) {
        if (roles[i] == 'p')
            request.block = (void *)arguments[i];
        else if (roles[i] != '_' && __builtin_mul_overflow(request.size, arguments[i], &request.size))
            request.size = SIZE_MAX;
    }
    return request;
}

/* The start of mimalloc's mi_heap_area_t. */
struct heap_area {
    const void *blocks;
    size_t reserved;
};

static bool free_area(const void *heap, const struct heap_area *area, void *block, size_t size,
                      void *caller) {
    (void)heap, (void)block, (void)size;
    heap_freeing_range(area->blocks, area->reserved, (uint64_t)caller);
    return true;
}

static void free_heap(const struct patched_entry *patched, const void *heap, uint64_t caller) {
    static const void *_Atomic exported;
    if (!patched && !exported) exported = symbol_find("mi_heap_visit_blocks");
    bool (*visit)(const void *heap, bool each_block, __typeof__(&free_area), void *argument) =
        patched ? patched->visit_heap : exported;
    if (heap && visit) visit(heap, false, free_area, (void *)caller);
}

struct call {
    enum entry entry;
    const struct patched_entry *patched; /* or NULL */
    uint64_t arguments[ARGUMENTS];
};

/* Where the outermost patched function was called from. Inside it, the allocator's own calls meet patches
 * too. */
static THREAD_LOCAL uint64_t patched_from;
static THREAD_LOCAL enum entry patched_outermost;

/* All are called with six words, whatever they declare. */
static uint64_t call_target(const struct call *call) {
    uint64_t (*target)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t) =
        call->patched ? call->patched->original : entry_targets[call->entry];
    const uint64_t *arguments = call->arguments;
    return target(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}

static uint64_t pass_on(const struct call *call) {
    if (!call->patched) return call_target(call);
    patched_from = (uint64_t)call;
    patched_outermost = call->entry;
    current_thread.in_allocator++;
    uint64_t result = call_target(call);
    current_thread.in_allocator--;
    patched_from = 0;
    return result;
}

static uint64_t call_resize(const struct call *call, struct request request, const struct registers *caller) {
    enum entry_action action = descriptions[call->entry].action;
    void **through = action == DO_RESIZE_THROUGH ? request.block : NULL;
    struct resize resize = heap_resizing(through ? *through : request.block, caller);
    uint64_t result = pass_on(call);
    void *block = (void *)result;
    if (action == DO_RESIZE_THROUGH) block = through && !(int)result ? *through : NULL;
    if (action == DO_TRY_SIZE) block = result >= request.size ? request.block : NULL;
    if (action == DO_RESIZE_OR_FREE && !block)
        heap_resize_ended(resize, true, NULL, 0, caller);
    else
        heap_resized(resize, block, request.size, caller);
    return result;
}

static uint64_t call_entry(const struct call *call, const struct registers *caller) {
    struct request request = read_request(descriptions[call->entry].roles, call->arguments);
    uint64_t result;
    switch (descriptions[call->entry].action) {
    case DO_ALLOCATE:
        return (uint64_t)heap_allocated((void *)pass_on(call), request.size, caller);
    case DO_ALLOCATE_THROUGH:
        result = pass_on(call);
        if (!(int)result && request.block) heap_allocated(*(void **)request.block, request.size, caller);
        return result;
    case DO_COPY_STRING:
        /* Some copy a result of libc's, and free that where no hook sees it. */
        current_thread.ignoring++;
        result = pass_on(call);
        current_thread.ignoring--;
        if (result && !request.block) heap_allocated((void *)result, strlen((char *)result) + 1, caller);
        return result;
    case DO_FREE:
        heap_freeing(request.block, caller->slot[REGISTER_PC]);
        return pass_on(call);
    case DO_DESTROY_HEAP:
        free_heap(call->patched, request.block, caller->slot[REGISTER_PC]);
        return pass_on(call);
    default:
        return call_resize(call, request, caller);
    }
}

#define ENTRY(name, kind, roles)                                                                       \
    CALLBACK(entry_##name, 6);                                                                         \
    uint64_t hook_entry_##name(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, \
                               struct registers caller) {                                              \
        return call_entry(&(struct call){ENTRY_##name, NULL, {a, b, c, d, e, f}}, &caller);            \
    }
#include "preload/arch/stubs.h"
#include "preload/hooks/entry_list.h"

/* A small block that comes this way is freed on a quick path, where no hook sees it. */
static bool is_past_inlined_path(const struct call *call) {
    enum { SMALL_BYTES_MAX = 16 << 10 };
    static atomic_bool warned;
    if ((call->entry != ENTRY_je_malloc_default && call->entry != ENTRY_je_je_malloc_default) ||
        call->arguments[0] > SMALL_BYTES_MAX || call->patched->skips_quick_paths)
        return false;
    if (recording() && !atomic_exchange(&warned, true))
        record_warning(
            "A file has jemalloc's quick paths inlined, so some blocks of up to 16 KiB are not seen. ",
            "In `resident` they count as the allocator's free pages.");
    return true;
}

/* An operator new that fails calls the program's handler, which is there to free memory. */
static uint64_t call_from_inside(const struct call *call, const struct registers *caller) {
    if (descriptions[call->entry].action == DO_FREE && entry_may_throw(patched_outermost)) {
        current_thread.in_allocator--;
        heap_freeing(read_request(descriptions[call->entry].roles, call->arguments).block,
                     caller->slot[REGISTER_PC]);
        current_thread.in_allocator++;
    }
    return call_target(call);
}

INLINE uint64_t call_patched(const struct call *call, const struct registers *caller) {
    if (patched_from) {
        if ((uint64_t)call < patched_from) return call_from_inside(call, caller);
        /* That call has thrown an exception. */
        current_thread.in_allocator--;
        patched_from = 0;
    }
    return is_past_inlined_path(call) ? pass_on(call) : call_entry(call, caller);
}

CALLBACK(entry_patched, 6);
uint64_t hook_entry_patched(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,
                            const struct patched_entry *patched, struct registers caller) {
    return call_patched(&(struct call){patched->entry, patched, {a, b, c, d, e}}, &caller);
}

CALLBACK(entry_patched_wide, 6);
uint64_t hook_entry_patched_wide(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f,
                                 struct registers caller) {
    return call_patched(&(struct call){ENTRY_do_rallocx, wide_patched_entry, {a, b, c, d, e, f}}, &caller);
}
