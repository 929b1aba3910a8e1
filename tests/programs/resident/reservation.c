/* Hands out a large reservation without telling, as a stripped allocator does. The second user gets the MiB
 * in argv. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB (1L << 20)

static char *next;

__attribute__((constructor)) static void reserve(void) {
    next = mmap(NULL, 1024 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    madvise(next, 1024 * MIB, MADV_NOHUGEPAGE);
}

/* The pause keeps two calls in different samples, also where the collector must wait for a processor. */
void fill(long mebibytes) {
    free(malloc(1));
    memset(next, 1, mebibytes * MIB);
    next += mebibytes * MIB;
    usleep(300000);
}

__attribute__((noinline)) static void load_index(void) { fill(30); }
__attribute__((noinline)) static void load_rows(long mebibytes) { fill(mebibytes); }

int main(int argc, char **argv) {
    load_index();
    load_rows(argc > 1 ? strtol(argv[1], NULL, 10) : 60);
    return 0;
}
