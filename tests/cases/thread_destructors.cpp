// Threads allocate and free in thread_local destructors and in a key destructor that
// re-arms itself for every round the C library offers.
// build: -pthread
// exit: 0
// expect: allocations thread_cache_block = 16
// expect: leaked thread_cache_block = 0
// expect: leaked thread_local_farewell = 2792
// expect: allocations key_destructor;key_farewell = 32
// expect: leaked key_destructor;key_farewell = 11296

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

static pthread_key_t key;
static thread_local int key_rounds;

extern "C" {
FRAME void *thread_cache_block() { return need(malloc(347)); }
FRAME void thread_local_farewell() { need(malloc(349)); }
FRAME void key_farewell() { need(malloc(353)); }

FRAME void key_destructor(void *block) {
    key_farewell();
    if (++key_rounds < 4)
        CHECK(pthread_setspecific(key, block) == 0);
    else
        free(block);
}
}

struct Cache {
    void *block = nullptr;
    ~Cache() {
        free(block);
        thread_local_farewell();
    }
};
static thread_local Cache cache;

static void *thread_main(void *arg) {
    cache.block = thread_cache_block();
    CHECK(pthread_setspecific(key, thread_cache_block()) == 0);
    return arg;
}

int main() {
    CHECK(pthread_key_create(&key, key_destructor) == 0);
    for (int i = 0; i < 8; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, nullptr, thread_main, nullptr) == 0 &&
              pthread_join(thread, nullptr) == 0);
    }
    say_ok();
}
