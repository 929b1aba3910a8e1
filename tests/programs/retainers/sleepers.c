/*
 * Has a thread in each of several system calls, and one that keeps moving a block, until its input ends. It
 * prints what it has noticed, which should be nothing.
 */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

enum { TIMEOUT_MS = 300, ITEMS = 20000 };

static void **items;

static long now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int sleep_in(const char *call) {
    static __thread int events;
    struct timespec time = {0, TIMEOUT_MS * 1000000L};
    if (!strcmp(call, "nanosleep")) return nanosleep(&time, NULL);
    if (!strcmp(call, "poll")) return poll(NULL, 0, TIMEOUT_MS);
    if (!strcmp(call, "select")) return pselect(0, NULL, NULL, NULL, &time, NULL);
    if (!events) events = epoll_create1(0);
    if (!strcmp(call, "epoll")) return epoll_wait(events, &(struct epoll_event){0}, 1, TIMEOUT_MS);
    sigset_t none;
    sigemptyset(&none);
    return sigtimedwait(&none, NULL, &time) < 0 && errno == EAGAIN ? 0 : -1;
}

static void *sleep_on(void *call) {
    for (;;) {
        long began = now_ms();
        if (sleep_in(call)) printf("%s failed: %s\n", (char *)call, strerror(errno));
        /* The kernel counts the part before a stop on another clock. */
        if (now_ms() - began < TIMEOUT_MS - 10) printf("%s ended early\n", (char *)call);
    }
    return NULL;
}

static void *move_on(void *unused) {
    for (size_t turn = 0;; turn++) {
        void *above = malloc(100);
        items = realloc(items, (ITEMS + turn % 2 * ITEMS) * sizeof *items);
        free(above);
        if (turn % 16 == 0) usleep(1000);
    }
    return unused;
}

int main(void) {
    static char *calls[] = {"nanosleep", "poll", "select", "epoll", "sigtimedwait"};
    items = calloc(ITEMS, sizeof *items);
    for (int i = 0; i < ITEMS; i++) items[i] = malloc(500);
    pthread_t thread;
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        pthread_create(&thread, NULL, sleep_on, calls[i]);
    pthread_create(&thread, NULL, move_on, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    char line[16];
    while (fgets(line, sizeof line, stdin)) fputs(line, stdout);
    if (ferror(stdin)) printf("read failed: %s\n", strerror(errno));
    return 0;
}
