/*
 * An allocator under mimalloc's names. Its functions begin in the ways that a patch must move with care, and
 * with UNKNOWN_START one of them begins with an instruction that no compiler puts there.
 */
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

#define FUNCTION __attribute__((noinline))

static char *next;
static volatile int frees;

/* A load of a variable comes first. */
FUNCTION void *my_mi_malloc(size_t size) {
    if (!next) {
        next =
            mmap(NULL, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        madvise(next, 1 << 30, MADV_NOHUGEPAGE);
    }
    next += (size + 15) & -16;
    return next - ((size + 15) & -16);
}

/* A branch comes first. */
FUNCTION void my_mi_free(void *block) {
#ifdef UNKNOWN_START
    __asm__ volatile("pause; std; cld");
#endif
    if (block) frees++;
}

/* A jump to another layer. */
FUNCTION void *my_mi_calloc(size_t count, size_t size) { return my_mi_malloc(count * size); }

FUNCTION void *my_mi_realloc(void *old, size_t size) {
    void *block = my_mi_malloc(size);
    if (old) memmove(block, old, size);
    my_mi_free(old);
    return block;
}

FUNCTION int use(void) {
    my_mi_free(NULL);
    my_mi_free(my_mi_malloc(1000));
    char *zeroed = my_mi_calloc(20, 100), *grown = my_mi_realloc(memset(my_mi_malloc(30), 7, 30), 4000);
    return zeroed[0] == 0 && grown[29] == 7 && frees == 2 ? 0 : 1;
}

int main(void) { return use(); }
