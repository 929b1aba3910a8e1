// Each new thread's first event is an munmap, and the main thread maps the same
// address again as soon as it is free. Every second mapping is kept.
// build: -pthread
// exit: 0
// expect: leaked main;map_again = 209715200

#include <pthread.h>
#include <sys/mman.h>

#include "case.h"

enum { SIZE = 1 << 20, ROUNDS = 200, USE = PROT_READ | PROT_WRITE, KIND = MAP_PRIVATE | MAP_ANONYMOUS };

static void *unmap(void *pages) {
    munmap(pages, SIZE);
    pause();
    return NULL;
}

FRAME static void map_again(void *pages) {
    while (mmap(pages, SIZE, USE, KIND | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED) {
    }
}

int main(void) {
    for (int i = 0; i < ROUNDS; i++) {
        pthread_t thread;
        void *pages = mmap((char *)0x200000000 + 2L * SIZE * i, SIZE, USE, KIND | MAP_FIXED_NOREPLACE, -1, 0);
        pthread_create(&thread, NULL, unmap, pages);
        map_again(pages);
    }
    say_ok();
    return 0;
}
