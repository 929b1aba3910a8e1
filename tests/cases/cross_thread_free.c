// Producers pass blocks to consumers that free or grow them, so one thread is soon
// given an address that another has just released. Every 1000th block is kept.
// build: -pthread
// exit: 0
// expect: allocations producer_main;produce_block = 40000
// expect: leaked producer_main;produce_block = 60000
// expect: allocations consumer_main;grow_block = 20000
// expect: leaked consumer_main;grow_block = 0

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

enum { PAIRS = 2, BLOCKS = 20000, SLOTS = 64 };
struct queue {
    _Atomic(int *) slots[SLOTS];
};

// Both sizes are too large for glibc's per-thread cache.
FRAME int *produce_block(void) { return need(malloc(1500)); }
FRAME int *grow_block(int *block) { return need(realloc(block, 4000)); }

FRAME void *producer_main(void *arg) {
    struct queue *queue = arg;
    for (int i = 0; i < BLOCKS; i++) {
        int *block = produce_block();
        *block = i;
        while (queue->slots[i % SLOTS]) usleep(1);
        queue->slots[i % SLOTS] = block;
    }
    return NULL;
}

FRAME void *consumer_main(void *arg) {
    struct queue *queue = arg;
    for (int i = 0; i < BLOCKS; i++) {
        int *block;
        while (!(block = atomic_exchange(&queue->slots[i % SLOTS], NULL))) usleep(1);
        if (i % 2) block = grow_block(block);
        CHECK(*block == i);
        if (i % 1000) free(block);
    }
    return NULL;
}

int main(void) {
    static struct queue queues[PAIRS];
    pthread_t threads[2 * PAIRS];
    for (int i = 0; i < 2 * PAIRS; i++)
        CHECK(pthread_create(&threads[i], NULL, i % 2 ? consumer_main : producer_main, &queues[i / 2]) == 0);
    for (int i = 0; i < 2 * PAIRS; i++) CHECK(pthread_join(threads[i], NULL) == 0);
    say_ok();
}
