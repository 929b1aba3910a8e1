// Lowers its descriptor limit to 32 and uses up every descriptor. It then allocates
// in the main thread, in a new thread and in a forked child.
// build: -pthread
// exit: 0
// expect: allocations main;main_blocks = 20000
// expect: leaked thread_blocks = 5770
// expect: leaked main;child_blocks = 5870

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

FRAME void main_blocks(void) {
    for (int i = 0; i < 20000; i++) free(need(malloc(571)));
}

FRAME void *thread_blocks(void *arg) {
    for (int i = 0; i < 10; i++) need(malloc(577));
    return arg;
}

FRAME void child_blocks(void) {
    for (int i = 0; i < 10; i++) need(malloc(587));
}

int main(void) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = 32;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    int opened = 0;
    while (open("/dev/null", O_RDONLY) >= 0) opened++;
    CHECK(errno == EMFILE && opened >= 16);

    main_blocks();
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, thread_blocks, NULL) == 0 && pthread_join(thread, NULL) == 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        child_blocks();
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    say_ok();
}
