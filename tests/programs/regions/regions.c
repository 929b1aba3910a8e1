/* Each region's figures are in test_regions.py. It is also compiled as C++ and as C89. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "../../../preload/memtrack.h"

static void *volatile kept;
static pthread_barrier_t step;

static void keep(size_t size) { kept = malloc(size); }

static void borrow(size_t size) {
    keep(size);
    free(kept);
}

static void above_start(void) {
    void *older = malloc(50000);
    memtrack_region_begin("plain");
    borrow(7000);
    keep(300);
    memtrack_region_end("plain");
    free(kept);

    memtrack_region_begin("replace");
    free(older);
    borrow(60000);
    memtrack_region_end("replace");
}

static void repeated_and_nested(void) {
    size_t sizes[] = {1000, 3000, 2000}, i;
    for (i = 0; i < 3; i++) {
        memtrack_region_begin("repeated");
        keep(sizes[i]);
        memtrack_region_end("repeated");
        borrow(90000);
    }
    memtrack_region_begin("outer");
    keep(100);
    memtrack_region_begin("in/ner");
    borrow(2000);
    memtrack_region_begin("in/ner");
    keep(30);
    memtrack_region_end("in/ner");
    keep(4);
    memtrack_region_end("in/ner");
    keep(500);
    memtrack_region_end("outer");
}

static void *worker(void *unused) {
    pthread_barrier_wait(&step);
    keep(8000);
    memtrack_region_end("threads");
    return unused;
}

static void threads_and_children(void) {
    pthread_t thread;
    pthread_barrier_init(&step, NULL, 2);
    pthread_create(&thread, NULL, worker, NULL);
    memtrack_region_begin("threads");
    keep(80);
    pthread_barrier_wait(&step);
    pthread_join(thread, NULL);

    memtrack_region_begin("child");
    if (fork() == 0) {
        borrow(9000);
        _exit(0);
    }
    wait(NULL);
    memtrack_region_end("child");
}

static void pauses(void) {
    void *before;
    memtrack_resume(); /* one too many changes nothing */
    memtrack_region_begin("paused");
    before = malloc(600);
    memtrack_pause();
    memtrack_pause();
    keep(70000);
    memtrack_resume();
    keep(70000);
    free(before);
    memtrack_resume();
    free(kept);
    keep(60);
    memtrack_region_end("paused");
}

int main(void) {
    int active;
    errno = EDOM;
    active = memtrack_active();
    printf("active %d, errno kept %d\n", active, errno == EDOM);
    fflush(stdout);
    above_start();
    repeated_and_nested();
    threads_and_children();
    pauses();
    memtrack_region_begin("empty");
    memtrack_region_end("empty");
    memtrack_region_begin("unended");
    keep(11);
    return 0;
}
