/* Makes process trees of several shapes. The first argument picks one. */
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "../cases/case.h"

enum { MB = 1000000, NOBODY = 65534, SHORT_PROCESSES = 200, MANY = 300000 };

FRAME static void in_parent(size_t size) { need(malloc(size)); }
FRAME static void in_child(size_t size) { need(malloc(size)); }
FRAME static void in_thread(size_t size) { need(malloc(size)); }

FRAME static void many_blocks(void) {
    for (int i = 0; i < MANY; i++) free(need(malloc(10)));
}

static pid_t must_fork(void) {
    pid_t child = fork();
    CHECK(child >= 0);
    return child;
}

static void reap(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void run_child(size_t size) {
    pid_t child = must_fork();
    if (!child) {
        in_child(size);
        exit(0);
    }
    reap(child);
}

/* Returns when every other holder of the pipe's writing end has closed it. */
static void await_closing(const int ends[2]) {
    char byte;
    CHECK(!close(ends[1]) && read(ends[0], &byte, 1) == 0);
}

static void *worker(void *tid) {
    CHECK(!prctl(PR_SET_NAME, "worker"));
    *(pid_t *)tid = gettid();
    in_thread(300);
    return NULL;
}

static pid_t run_thread(void) {
    pthread_t thread;
    pid_t tid;
    CHECK(!pthread_create(&thread, NULL, worker, &tid) && !pthread_join(thread, NULL));
    return tid;
}

/* The last process does its work after all its ancestors have gone. */
static void outlive(int generations) {
    int ends[2];
    CHECK(!pipe(ends));
    in_parent(100);
    for (int i = 0; i < generations; i++) {
        if (must_fork()) exit(0);
        if (i == 0 && generations > 1) CHECK(setsid() > 0 && !chdir("/"));
    }
    await_closing(ends);
    many_blocks();
    run_child(200);
}

static void short_processes(const char *self) {
    for (int i = 0; i < SHORT_PROCESSES; i++) {
        pid_t child = must_fork();
        if (!child) {
            if (i % 2) execl(self, self, "leaf", (char *)NULL);
            in_child(200);
            _exit(i % 2);
        }
        if (i % 10 == 9)
            while (wait(NULL) > 0) {
            }
    }
}

static void overlapping(void) {
    int ends[2];
    CHECK(!pipe(ends));
    in_parent(MB);
    for (size_t i = 2; i <= 4; i++) {
        if (must_fork()) continue;
        in_child(i * MB);
        await_closing(ends);
        exit(0);
    }
    await_closing(ends);
    while (wait(NULL) > 0) {
    }
}

static void consecutive(void) {
    in_parent(MB);
    run_child(2 * MB);
    run_child(4 * MB);
    run_child(3 * MB);
}

static void family(void) {
    in_parent(100);
    run_child(200);
    fprintf(stderr, "%d\n", run_thread());
}

static void drop_privileges(void) {
    CHECK(!setgid(NOBODY) && !setuid(NOBODY));
    many_blocks();
    run_thread();
    run_child(200);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    const char *shape = argv[1];
    if (!strcmp(shape, "leaf")) {
        in_child(200);
        return 0;
    }
    if (!strcmp(shape, "is-secure")) return !getauxval(AT_SECURE);
    if (!strcmp(shape, "orphan")) outlive(1);
    if (!strcmp(shape, "daemon")) outlive(2);
    if (!strcmp(shape, "short")) short_processes(argv[0]);
    if (!strcmp(shape, "overlapping")) overlapping();
    if (!strcmp(shape, "consecutive")) consecutive();
    if (!strcmp(shape, "family")) family();
    if (!strcmp(shape, "unprivileged")) drop_privileges();
    say_ok();
}
