// Starts 4000 short-lived threads, eight at a time. They reuse each other's stacks
// but alternate between two entry functions.
// build: -pthread
// exit: 0
// expect: allocations even_thread;task_block = 4000
// expect: leaked even_thread;task_block = 82000
// expect: allocations odd_thread;task_block = 4000
// expect: leaked odd_thread;task_block = 86000

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

FRAME void *task_block(size_t size) { return need(malloc(size)); }

FRAME void *even_thread(void *arg) {
    (void)arg;
    task_block(41);
    return task_block(311);
}

FRAME void *odd_thread(void *arg) {
    (void)arg;
    task_block(43);
    return task_block(313);
}

int main(void) {
    pthread_attr_t attr;
    CHECK(pthread_attr_init(&attr) == 0 && pthread_attr_setstacksize(&attr, 256 * 1024) == 0);
    for (int batch = 0; batch < 500; batch++) {
        pthread_t threads[8];
        for (int i = 0; i < 8; i++)
            CHECK(pthread_create(&threads[i], &attr, batch % 2 ? odd_thread : even_thread, NULL) == 0);
        for (int i = 0; i < 8; i++) {
            void *result;
            CHECK(pthread_join(threads[i], &result) == 0);
            free(result);
        }
    }
    say_ok();
}
