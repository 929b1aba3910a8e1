/* Its threads allocate, fork, dlopen and block in system calls, and check each result, until its input ends.
 */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) \
    if (!(condition)) printf("failed: %s, errno %d\n", #condition, errno), fflush(stdout), _exit(1)

static atomic_bool is_over;
static void *volatile kept;

static void keep_blocks(void) {
    void **block = malloc(2000);
    *block = kept;
    kept = block;
    CHECK(!usleep(2000));
}

static void allocate(void) {
    char *blocks[50];
    errno = EDOM;
    for (int i = 0; i < 50; i++) blocks[i] = memset(malloc(100 + i), i, 100 + i);
    for (int i = 0; i < 50; i++) {
        blocks[i] = realloc(blocks[i], 300);
        CHECK(blocks[i][99 + i] == i);
        free(blocks[i]);
    }
    CHECK(errno == EDOM && !usleep(500));
}

static void start_children(void) {
    pid_t child = fork();
    if (!child) _exit(strlen(strdup("seven!!")));
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 7 << 8);
    char *arguments[] = {"sh", "-c", "test -z \"$LD_PRELOAD$MEMTRACK_RUN\" && sleep 0.01", NULL};
    CHECK(!posix_spawn(&child, "/bin/sh", NULL, NULL, arguments, environ));
    CHECK(waitpid(child, &status, 0) == child && !status);
}

static void open_library(void) {
    void *library = dlopen("libz.so.1", RTLD_NOW);
    CHECK(library && dlsym(library, "zlibVersion") && !dlclose(library));
    CHECK(!usleep(1000));
}

static void wait_in_calls(void) {
    int events = epoll_create1(0);
    CHECK(!epoll_wait(events, &(struct epoll_event){0}, 1, 20) && !poll(NULL, 0, 20) && !close(events));
}

static void *repeat(void *work) {
    while (!is_over) ((void (*)(void))work)();
    return NULL;
}

int main(void) {
    void (*const works[])(void) = {keep_blocks,    allocate,     allocate,
                                   start_children, open_library, wait_in_calls};
    pthread_t threads[6];
    for (int i = 0; i < 6; i++) CHECK(!pthread_create(&threads[i], NULL, repeat, (void *)works[i]));
    puts("ready");
    fflush(stdout);
    char byte;
    ssize_t count;
    /* It answers each line with whether malloc is libc's own. */
    while ((count = read(STDIN_FILENO, &byte, 1)) > 0) {
        Dl_info where;
        CHECK(dladdr(dlsym(RTLD_DEFAULT, "malloc"), &where));
        if (byte == '\n') dprintf(STDOUT_FILENO, "%s\n", strrchr(where.dli_fname, '/') + 1);
    }
    CHECK(!count);
    is_over = 1;
    for (int i = 0; i < 6; i++) CHECK(!pthread_join(threads[i], NULL));
    puts("done");
}
