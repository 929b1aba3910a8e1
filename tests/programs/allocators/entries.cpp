// Calls an allocator's own functions, each case from a function `try_NAME`. Prints what each should show:
// its name, the allocations, the bytes allocated and the bytes leaked.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

void *volatile sink;

#define CASE(name, allocations, allocated, leaked, ...)                     \
    static void try_##name() { __VA_ARGS__; }                               \
    __attribute__((constructor)) static void run_##name() {                 \
        try_##name();                                                       \
        printf("try_" #name " %d %d %d\n", allocations, allocated, leaked); \
    }
// 240 bytes.
#define MAKES(name, ...) CASE(name, 1, 240, 240, sink = (void *)name(__VA_ARGS__))
// 16 bytes become 240.
#define RESIZES(name, ...) CASE(name, 2, 256, 240, void *block = START(16); sink = name(__VA_ARGS__))
#define FREES(name, made, ...) CASE(name, 1, 240, 0, void *block = made; name(__VA_ARGS__))

#if defined(JEMALLOC)
#include <jemalloc/jemalloc.h>
#define START(size) mallocx(size, 0)

MAKES(mallocx, 240, MALLOCX_ZERO | MALLOCX_ALIGN(64))
RESIZES(rallocx, block, 240, 0)
FREES(dallocx, malloc(240), block, 0)
FREES(sdallocx, START(240), block, 240, 0)
FREES(free, START(240), block)
CASE(xallocx, 2, 470, 240, sink = START(230); xallocx(sink, 240, 0, 0))
CASE(xallocx_failing, 1, 16, 16, sink = START(16); xallocx(sink, 1 << 20, 0, 0))
CASE(rallocx_failing, 1, 16, 16, sink = START(16); sink = rallocx(sink, SIZE_MAX / 2, 0))

#elif defined(TCMALLOC)
#include <gperftools/tcmalloc.h>
#define START(size) tc_malloc(size)
#define WIDE std::align_val_t(64)

MAKES(tc_malloc, 240)
MAKES(tc_malloc_skip_new_handler, 240)
MAKES(tc_calloc, 6, 40)
MAKES(tc_memalign, 64, 240)
MAKES(tc_valloc, 240)
MAKES(tc_pvalloc, 240)
MAKES(tc_new, 240)
MAKES(tc_new_nothrow, 240, std::nothrow)
MAKES(tc_new_aligned, 240, WIDE)
MAKES(tc_new_aligned_nothrow, 240, WIDE, std::nothrow)
MAKES(tc_newarray, 240)
MAKES(tc_newarray_nothrow, 240, std::nothrow)
MAKES(tc_newarray_aligned, 240, WIDE)
MAKES(tc_newarray_aligned_nothrow, 240, WIDE, std::nothrow)
RESIZES(tc_realloc, block, 240)
CASE(tc_realloc_to_nothing, 1, 16, 0, sink = tc_realloc(START(16), 0))
CASE(tc_posix_memalign, 1, 240, 240, void *block; tc_posix_memalign(&block, 64, 240))
CASE(tc_posix_memalign_failing, 0, 0, 0, void *block = &block; tc_posix_memalign(&block, 3, 240))
FREES(tc_free, malloc(240), block)
FREES(tc_free_sized, START(240), block, 240)
FREES(tc_cfree, START(240), block)
FREES(tc_delete, operator new(240), block)
FREES(tc_delete_sized, tc_new(240), block, 240)
FREES(tc_delete_nothrow, tc_new(240), block, std::nothrow)
FREES(tc_delete_aligned, tc_new_aligned(240, WIDE), block, WIDE)
FREES(tc_delete_sized_aligned, tc_new_aligned(240, WIDE), block, 240, WIDE)
FREES(tc_delete_aligned_nothrow, tc_new_aligned(240, WIDE), block, WIDE, std::nothrow)
FREES(tc_deletearray, tc_newarray(240), block)
FREES(tc_deletearray_sized, tc_newarray(240), block, 240)
FREES(tc_deletearray_nothrow, tc_newarray(240), block, std::nothrow)
FREES(tc_deletearray_aligned, tc_newarray_aligned(240, WIDE), block, WIDE)
FREES(tc_deletearray_sized_aligned, tc_newarray_aligned(240, WIDE), block, 240, WIDE)
FREES(tc_deletearray_aligned_nothrow, tc_newarray_aligned(240, WIDE), block, WIDE, std::nothrow)

#elif defined(MIMALLOC)
#include <mimalloc.h>
#define START(size) mi_zalloc_aligned(size, 64)
// The number gained a digit in 3.2, and another in 3.3.
#if MI_MALLOC_VERSION < 3200 || MI_MALLOC_VERSION / 10000 == 2
#define HEAP mi_heap_get_default()
#define USE_HEAP(heap) mi_heap_set_default(heap)
#else
#define HEAP mi_heap_main()
#endif

#if MI_MALLOC_VERSION >= 30400
#define USE_HEAP(heap) mi_theap_set_default(mi_heap_theap(heap))
#define THREAD_HEAP mi_theap_get_default()
static size_t usable;

MAKES(mi_heap_zalloc_small, HEAP, 240)
MAKES(mi_theap_malloc, THREAD_HEAP, 240)
MAKES(mi_theap_malloc_small, THREAD_HEAP, 240)
MAKES(mi_theap_malloc_aligned, THREAD_HEAP, 240, 64)
MAKES(mi_theap_zalloc, THREAD_HEAP, 240)
MAKES(mi_theap_zalloc_small, THREAD_HEAP, 240)
MAKES(mi_theap_calloc, THREAD_HEAP, 6, 40)
MAKES(mi_umalloc, 240, &usable)
MAKES(mi_umalloc_small, 240, &usable)
MAKES(mi_umalloc_aligned, 240, 64, &usable)
MAKES(mi_uzalloc_aligned, 240, 64, &usable)
MAKES(mi_ucalloc, 6, 40, &usable)
RESIZES(mi_theap_realloc, THREAD_HEAP, block, 240)
RESIZES(mi_urealloc, block, 240, &usable, &usable)
FREES(mi_ufree, START(240), block, &usable)
FREES(mi_free_small, mi_malloc_small(240), block)
#endif

static const char *text() {
    static char letters[240];
    return (const char *)memset(letters, 'a', sizeof letters - 1);
}

MAKES(mi_malloc, 240)
MAKES(mi_malloc_small, 240)
MAKES(mi_malloc_aligned, 240, 64)
MAKES(mi_malloc_aligned_at, 240, 64, 8)
MAKES(mi_mallocn, 6, 40)
MAKES(mi_zalloc, 240)
MAKES(mi_zalloc_small, 240)
MAKES(mi_zalloc_aligned, 240, 64)
MAKES(mi_zalloc_aligned_at, 240, 64, 8)
MAKES(mi_calloc, 6, 40)
MAKES(mi_calloc_aligned, 6, 40, 64)
MAKES(mi_calloc_aligned_at, 6, 40, 64, 8)
MAKES(mi_memalign, 64, 240)
MAKES(mi_aligned_alloc, 16, 240)
MAKES(mi_valloc, 240)
MAKES(mi_pvalloc, 240)
MAKES(mi_strdup, text())
MAKES(mi_strndup, text(), 1000)
MAKES(mi_mbsdup, (const unsigned char *)text())
MAKES(mi_new, 240)
MAKES(mi_new_n, 6, 40)
MAKES(mi_new_nothrow, 240)
MAKES(mi_new_aligned, 240, 64)
MAKES(mi_new_aligned_nothrow, 240, 64)
MAKES(mi_heap_malloc, HEAP, 240)
MAKES(mi_heap_malloc_small, HEAP, 240)
MAKES(mi_heap_malloc_aligned, HEAP, 240, 64)
MAKES(mi_heap_malloc_aligned_at, HEAP, 240, 64, 8)
MAKES(mi_heap_mallocn, HEAP, 6, 40)
MAKES(mi_heap_zalloc, HEAP, 240)
MAKES(mi_heap_zalloc_aligned, HEAP, 240, 64)
MAKES(mi_heap_zalloc_aligned_at, HEAP, 240, 64, 8)
MAKES(mi_heap_calloc, HEAP, 6, 40)
MAKES(mi_heap_calloc_aligned, HEAP, 6, 40, 64)
MAKES(mi_heap_calloc_aligned_at, HEAP, 6, 40, 64, 8)
MAKES(mi_heap_strdup, HEAP, text())
MAKES(mi_heap_strndup, HEAP, text(), 1000)
MAKES(mi_heap_alloc_new, HEAP, 240)
MAKES(mi_heap_alloc_new_n, HEAP, 6, 40)
RESIZES(mi_new_realloc, block, 240)
RESIZES(mi_new_reallocn, block, 6, 40)
RESIZES(mi_realloc, block, 240)
RESIZES(mi_realloc_aligned, block, 240, 64)
RESIZES(mi_realloc_aligned_at, block, 240, 64, 8)
RESIZES(mi_reallocn, block, 6, 40)
RESIZES(mi_reallocarray, block, 6, 40)
RESIZES(mi_reallocf, block, 240)
RESIZES(mi_rezalloc, block, 240)
RESIZES(mi_rezalloc_aligned, block, 240, 64)
RESIZES(mi_rezalloc_aligned_at, block, 240, 64, 8)
RESIZES(mi_recalloc, block, 6, 40)
RESIZES(mi_recalloc_aligned, block, 6, 40, 64)
RESIZES(mi_recalloc_aligned_at, block, 6, 40, 64, 8)
RESIZES(mi_aligned_recalloc, block, 6, 40, 64)
RESIZES(mi_aligned_offset_recalloc, block, 6, 40, 64, 8)
RESIZES(mi_heap_realloc, HEAP, block, 240)
RESIZES(mi_heap_realloc_aligned, HEAP, block, 240, 64)
RESIZES(mi_heap_realloc_aligned_at, HEAP, block, 240, 64, 8)
RESIZES(mi_heap_reallocn, HEAP, block, 6, 40)
RESIZES(mi_heap_reallocf, HEAP, block, 240)
RESIZES(mi_heap_rezalloc, HEAP, block, 240)
RESIZES(mi_heap_rezalloc_aligned, HEAP, block, 240, 64)
RESIZES(mi_heap_rezalloc_aligned_at, HEAP, block, 240, 64, 8)
RESIZES(mi_heap_recalloc, HEAP, block, 6, 40)
RESIZES(mi_heap_recalloc_aligned, HEAP, block, 6, 40, 64)
RESIZES(mi_heap_recalloc_aligned_at, HEAP, block, 6, 40, 64, 8)
FREES(mi_free, START(240), block)
FREES(mi_cfree, START(240), block)
FREES(mi_free_size, START(240), block, 240)
FREES(mi_free_aligned, START(240), block, 64)
FREES(mi_free_size_aligned, START(240), block, 240, 64)
CASE(mi_expand, 2, 470, 230, sink = mi_expand(mi_malloc(240), 230))
CASE(mi__expand, 1, 16, 16, sink = mi__expand(mi_malloc(16), 5000))
CASE(mi_posix_memalign, 1, 240, 240, void *block; sink = (void *)(intptr_t)mi_posix_memalign(&block, 64, 240))
CASE(mi_reallocarr, 2, 256, 240, void *block = START(16);
     sink = (void *)(intptr_t)mi_reallocarr(&block, 6, 40))
CASE(mi_reallocn_overflowing, 1, 16, 16, sink = (void *)(SIZE_MAX / 2 + 1);
     sink = mi_reallocn(START(16), 2, (size_t)sink))
CASE(mi_reallocf_failing, 1, 16, 0, sink = mi_reallocf(START(16), SIZE_MAX / 2))
CASE(mi_realpath, 1, 5, 5, sink = mi_realpath("/dev/.", nullptr))
CASE(mi_heap_realpath, 0, 0, 0, static char path[4096]; sink = mi_heap_realpath(HEAP, "/dev/.", path))

// Every block of the heap goes, however it got there, and no other.
static void fill_and_destroy() {
    mi_heap_t *heap = mi_heap_new();
    for (int i = 0; i < 1000; i++) sink = mi_heap_malloc_aligned(heap, 100, 256);
    sink = mi_heap_malloc(heap, 20000000);
#ifdef USE_HEAP
    mi_heap_t *usual = HEAP;
    USE_HEAP(heap);
    sink = mi_malloc(7);
    USE_HEAP(usual);
#else
    sink = mi_heap_malloc(heap, 7);
#endif
    sink = mi_malloc(100);
    mi_heap_destroy(heap);
}
CASE(mi_heap_destroy, 1003, 20100107, 100, fill_and_destroy())
#endif

int main() { return 0; }
