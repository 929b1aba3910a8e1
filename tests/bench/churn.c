/* `churn THREADS ALLOCATIONS`: threads share the allocations, each replacing blocks in a small live set. */
#include <pthread.h>
#include <stdlib.h>

enum { THREADS_MAX = 256, LIVE_BLOCKS = 64, DEPTHS = 8 };

__attribute__((noinline)) static void *allocate_at(unsigned depth, size_t size) {
    void *volatile block = depth ? allocate_at(depth - 1, size) : malloc(size);
    return block;
}

static void *churn(void *count) {
    void *blocks[LIVE_BLOCKS] = {0};
    unsigned state = 1;
    for (long i = 0; i < *(long *)count; i++) {
        state = state * 1664525 + 1013904223;
        free(blocks[i % LIVE_BLOCKS]);
        blocks[i % LIVE_BLOCKS] = allocate_at(state >> 8 & (DEPTHS - 1), 16 + (state >> 24));
    }
    for (size_t i = 0; i < LIVE_BLOCKS; i++) free(blocks[i]);
    return NULL;
}

int main(int argc, char **argv) {
    long threads = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (threads < 1 || threads > THREADS_MAX) return 2;
    long each = strtol(argv[2], NULL, 10) / threads;
    pthread_t ids[THREADS_MAX];
    for (long i = 0; i < threads; i++)
        if (pthread_create(&ids[i], NULL, churn, &each)) exit(1);
    for (long i = 0; i < threads; i++) pthread_join(ids[i], NULL);
}
