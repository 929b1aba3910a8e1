/*
 * C++'s new and delete. The call always goes on to the next operator, because the standard ones call each
 * other and the program may have replaced only some. Those end in malloc and free, whose hooks record the
 * block. An allocator's own operators do not, so their blocks are recorded here.
 *
 * All forms are called with three words, whatever they declare.
 */
#include <malloc.h>

#include "common/hash.h"
#include "preload/hooks/next.h"
#include "preload/process/symbols.h"
#include "preload/record/blocks.h"
#include "preload/record/stale_words.h"

enum { CACHE_BITS = 10, ADDRESS_BITS = 48 };

/* Which operator serves each call site, when the C++ library came with a dlopen. */
static struct late_binding {
    _Atomic uint64_t key; /* 0 while it is being replaced */
    void *_Atomic function;
} late_bindings[1 << CACHE_BITS];

/*
 * Without this library, a plugin would have bound to its own operator, or else to its C++ library's. That
 * library would have bound to those of the plugin that brought it in, which comes before it in the list.
 */
static COLD void *bind_late(enum hook hook, uint64_t caller, struct late_binding *binding, uint64_t key) {
    process_ready();
    mappings_catch_up();
    bool locked = mappings_lock();
    const struct link_map *object = loaded_object_at(caller), *own = own_object();
    bool is_plugin = object && object != own && !strstr(object->l_name, "/libstdc++.") &&
                     !strstr(object->l_name, "/libc++");
    struct symbol symbol = is_plugin ? symbol_in(object, hook_names[hook]) : (struct symbol){0};
    void *function = symbol_address(symbol.object ? symbol : symbol_from(own->l_next, hook_names[hook]));
    if (locked) {
        binding->key = 0;
        binding->function = function;
        binding->key = function ? key : 0;
        mappings_unlock();
    }
    return function;
}

INLINE void *next_operator(enum hook hook, uint64_t caller) {
    void *function = next_function(hook);
    if (likely(function)) return function;
    uint64_t key =
        caller ^ (uint64_t)hook << ADDRESS_BITS ^ (uint64_t)mappings_loader_changes << (ADDRESS_BITS + 6);
    struct late_binding *binding = &late_bindings[hash_index(key, CACHE_BITS)];
    if (binding->key == key) {
        function = binding->function;
        if (binding->key == key) return function;
    }
    return bind_late(hook, caller, binding, key);
}

typedef void delete_operator(void *block, size_t second, size_t third);

/* The next operator, if it is the same for all callers and needs nothing recorded here. */
INLINE void *direct_operator(enum hook hook) {
    void *function = next_function(hook);
    return in_allocator_library((uint64_t)function) ? NULL : function;
}

INLINE void *call_new(enum hook hook, bool is_aligned, size_t size, size_t second, size_t third,
                      const struct registers *caller) {
    void *(*next)(size_t, size_t, size_t) = next_operator(hook, caller->slot[REGISTER_PC]);
    /* A program can link against these operators without any C++ library. */
    if (unlikely(!next))
        return heap_allocated(is_aligned ? NEXT(memalign)(second, size) : NEXT(malloc)(size), size, caller);
    if (in_allocator_library((uint64_t)next))
        return heap_allocated(without_stale_words(next(size, second, third), size), size, caller);

    size_t padded = size ? size : 1;
    if (is_aligned) padded = (padded + second - 1) & -second;
    if (likely(padded == size)) return next(size, second, third);
    padded_request = (struct padded_request){padded, size};
    void *block = next(size, second, third);
    padded_request.padded = 0;
    return block;
}

static __attribute__((noinline)) void call_delete(void *block, size_t second, size_t third, enum hook hook,
                                                  uint64_t caller, delete_operator *_Atomic *direct) {
    if (direct_operator(hook)) *direct = direct_operator(hook);
    delete_operator *next = next_operator(hook, caller);
    if (unlikely(!next)) {
        free(block);
        return;
    }
    if (in_allocator_library((uint64_t)next)) heap_freeing(block, caller);
    next(block, second, third);
}

#define NEW(name, is_aligned)                                                                            \
    HIDDEN __attribute__((used)) void *_Atomic direct_##name;                                            \
    PASSING(name, 3, direct_##name);                                                                     \
    void *hook_##name(size_t size, size_t second, size_t third, struct registers caller) {               \
        if (!(is_aligned) && direct_operator(HOOK_##name)) direct_##name = direct_operator(HOOK_##name); \
        return call_new(HOOK_##name, is_aligned, size, second, third, &caller);                          \
    }
#define DELETE(name)                                                                   \
    EXPORT void name(void *block, size_t second, size_t third) {                       \
        static delete_operator *_Atomic direct;                                        \
        delete_operator *next = direct;                                                \
        if (likely(next))                                                              \
            next(block, second, third);                                                \
        else                                                                           \
            call_delete(block, second, third, HOOK_##name, RETURN_ADDRESS(), &direct); \
    }
#include "preload/arch/stubs.h"
#include "preload/hooks/operator_list.h"
