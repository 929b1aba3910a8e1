/* For ctypes: calls back into Python, and has threads work for a call or in the background. */
#include <pthread.h>
#include <stdlib.h>

static void *volatile kept;

void call_back(void (*function)(void)) { function(); }

void grab(size_t size) { kept = malloc(size); }

static void *work(void *size) {
    grab((size_t)size);
    return NULL;
}

/* `before` and `after` may be NULL. */
void run_in_thread(size_t size, void (*before)(void), void (*after)(void)) {
    pthread_t thread;
    grab(100);
    if (before) before();
    pthread_create(&thread, NULL, work, (void *)size);
    pthread_join(thread, NULL);
    if (after) after();
}

static pthread_barrier_t barrier;

__attribute__((constructor)) static void make_barrier(void) { pthread_barrier_init(&barrier, NULL, 2); }

void meet(void) { pthread_barrier_wait(&barrier); }

/* It shows that it runs this library's code, and stays in the call while the other thread's worker runs. */
void stand_by(void) {
    grab(100);
    meet();
    meet();
}

static void *work_when_met(void *size) {
    meet();
    work(size);
    meet();
    return NULL;
}

void start_in_background(size_t size) {
    pthread_t thread;
    pthread_create(&thread, NULL, work_when_met, (void *)size);
    pthread_detach(thread);
}

void call_twice(void (*function)(void)) {
    grab(100);
    function();
    function();
}
