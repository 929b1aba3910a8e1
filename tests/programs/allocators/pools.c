/* Reports random blocks, frees and range frees, and prints the peak and the leak of a plain model of them. */
#include <errno.h>
#include <memtrack.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { SPAN = 1 << 20, STEPS = 60000 };

static unsigned char sizes[SPAN]; /* of the live block at each offset */
static long live, peak;

static size_t below(size_t limit) { return (size_t)random() % limit; }

static void forget(size_t offset, size_t size) {
    for (size_t i = offset; i < offset + size; i++) {
        live -= sizes[i];
        sizes[i] = 0;
    }
}

static void churn(char *base) {
    for (int step = 0; step < STEPS; step++) {
        size_t offset = below(SPAN >> below(8)), choice = below(100);
        if (choice < 3) {
            size_t size = below(choice ? 2000 : (SPAN - offset) >> below(12) | 1);
            if (size > SPAN - offset) continue;
            memtrack_pool_free_range(base + offset, size);
            forget(offset, size);
        } else if (sizes[offset]) {
            memtrack_pool_free(base + offset);
            forget(offset, 1);
        } else {
            sizes[offset] = (unsigned char)(1 + below(200));
            memtrack_pool_alloc(base + offset, sizes[offset]);
            if ((live += sizes[offset]) > peak) peak = live;
        }
    }
}

/* Not marked as backing, so it counts beside the block that starts at its address. */
static void unmarked(void) {
    static void *store;
    store = malloc(500);
    memtrack_pool_alloc(store, 30);
    memtrack_pool_alloc(store + 30, 40);
    memtrack_pool_free_range(store, 30);
}

int main(int argc, char **argv) {
    srandom(argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 0);
    errno = EDOM;
    memtrack_pool_backing_end();
    memtrack_pool_backing_begin();
    char *base = mmap(NULL, SPAN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memtrack_pool_backing_end();
    memtrack_pool_alloc(NULL, 10);
    memtrack_pool_free(NULL);
    churn(base);
    unmarked();
    if (errno != EDOM) return 1;
    printf("%ld %ld\n", peak, live);
    return 0;
}
