// Runs threads with glibc's smallest stacks. Each fills 6 KiB of its stack before
// its first allocation and checks those bytes afterwards.
// build: -pthread -Wl,-z,now
// exit: 0
// expect: allocations small_thread;small_stack_block = 400
// expect: leaked small_thread;small_stack_block = 113200

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

FRAME void small_stack_block(void) { need(malloc(283)); }

FRAME void *small_thread(void *arg) {
    volatile char scratch[6144];
    for (size_t i = 0; i < sizeof scratch; i++) scratch[i] = 'x';
    for (int i = 0; i < 100; i++) small_stack_block();
    for (size_t i = 0; i < sizeof scratch; i++) CHECK(scratch[i] == 'x');
    return arg;
}

int main(void) {
    pthread_attr_t attr;
    pthread_t threads[4];
    /* musl's minimum is 2 KiB. */
    size_t size = PTHREAD_STACK_MIN > 16384 ? PTHREAD_STACK_MIN : 16384;
    CHECK(pthread_attr_init(&attr) == 0 && pthread_attr_setstacksize(&attr, size) == 0);
    for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], &attr, small_thread, NULL) == 0);
    for (int i = 0; i < 4; i++) CHECK(pthread_join(threads[i], NULL) == 0);
    say_ok();
}
