/*
 * busy_allocator churn FILE: threads allocate and free, and count in the shared file, until it says stop.
 * busy_allocator keep COUNT: allocates that many blocks and frees none, so each event is an allocation.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "../cases/case.h"

enum { THREADS = 3, BLOCK_BYTES = 100, HANG_SECONDS = 600 };

static struct { _Atomic uint64_t stop, completed; } * shared;

FRAME static void *counted_block(size_t size) { return need(malloc(size)); }

static void *churn(void *unused) {
    while (!shared->stop) {
        free(counted_block(BLOCK_BYTES));
        shared->completed++;
    }
    return unused;
}

static void churn_in_threads(const char *path) {
    int file = open(path, O_RDWR);
    CHECK(file >= 0);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(shared != MAP_FAILED);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, churn, NULL));
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_join(threads[i], NULL));
}

/* The sizes vary, so that the profile does not compress to nothing. */
static void keep(long count) {
    for (uint32_t state = 1; count > 0; count--) {
        state = state * 1664525 + 1013904223;
        counted_block(1 + (state >> 26));
    }
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    alarm(HANG_SECONDS);
    if (!strcmp(argv[1], "keep"))
        keep(strtol(argv[2], NULL, 10));
    else
        churn_in_threads(argv[2]);
    say_ok();
}
