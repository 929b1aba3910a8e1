// Forks repeatedly while three other threads allocate. Each child allocates and
// frees a block that it inherited.
// build: -pthread
// exit: 0
// expect: allocations worker_main;worker_churn = 30000
// expect: leaked worker_main;worker_churn = 0
// expect: allocations main;child_blocks = 1000
// expect: leaked main;child_blocks = 101000
// expect: allocations main;before_fork = 2
// expect: leaked main;before_fork = 14002

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

enum { WORKERS = 3, ROUNDS = 20 };
static pthread_barrier_t round_start;

FRAME void worker_churn(void) {
    for (int i = 0; i < 500; i++) free(need(malloc(2000)));
}

FRAME void *worker_main(void *arg) {
    for (int r = 0; r < ROUNDS; r++) {
        pthread_barrier_wait(&round_start);
        worker_churn();
    }
    return arg;
}

FRAME void *before_fork(void) { return need(malloc(7001)); }

FRAME void child_blocks(void) {
    for (int i = 0; i < 50; i++) need(malloc(101));
}

int main(void) {
    void *freed_by_children = before_fork();
    before_fork();
    pthread_t workers[WORKERS];
    CHECK(pthread_barrier_init(&round_start, NULL, WORKERS + 1) == 0);
    for (int i = 0; i < WORKERS; i++) CHECK(pthread_create(&workers[i], NULL, worker_main, NULL) == 0);
    for (int r = 0; r < ROUNDS; r++) {
        pthread_barrier_wait(&round_start);
        pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0) {
            free(freed_by_children);
            child_blocks();
            _exit(0);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    for (int i = 0; i < WORKERS; i++) CHECK(pthread_join(workers[i], NULL) == 0);
    say_ok();
}
