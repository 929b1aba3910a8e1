// A program that switches off the processor's counter for itself is recorded in order, across its threads.
// Only x86-64 can do that; elsewhere the call fails.
// build: -pthread
// exit: 0
// expect: allocations main;work = 100000
// expect: leaked main;work = 0
// expect: leaked main;kept = 100

#include <pthread.h>
#include <sys/prctl.h>

#include "case.h"

static void *release(void *block) {
    free(block);
    return NULL;
}

FRAME static void work(void) {
    for (int i = 0; i < 100000; i++) free(malloc(50));
}

FRAME static void kept(void) { need(malloc(100)); }

int main(void) {
    void *earlier = malloc(100);
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    work();
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, release, earlier) && !pthread_join(thread, NULL));
    kept();
    say_ok();
}
