/* Each way of losing blocks, or of only seeming to, is chosen by its name. */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/memtrack.h"

#define OWN_FRAME static __attribute__((noinline))

struct node {
    struct node *next, *previous;
    char text[24];
};

static void *volatile kept;
static volatile uintptr_t hidden;
static __thread void *volatile of_thread;

OWN_FRAME struct node *make_list(int count) {
    struct node *head = NULL;
    while (count--) {
        struct node *node = calloc(1, sizeof *node);
        node->next = head;
        if (head) head->previous = node;
        head = node;
    }
    return head;
}

OWN_FRAME void lose_owner(void) {
    struct node **owner = malloc(64);
    *owner = make_list(1000);
    kept = owner;
    kept = NULL;
}

/* The only pointers are left in a block that is freed, and in one that then gets its memory. */
OWN_FRAME void stale_in_heap(void) {
    void *volatile *table = malloc(800);
    for (int i = 0; i < 100; i++) table[i] = malloc(100);
    free((void *)table);
    kept = malloc(800);
}

OWN_FRAME void stale_on_stack(void) {
    void *volatile table[500];
    for (int i = 0; i < 500; i++) table[i] = malloc(24);
    (void)table;
}

static void *lose_in_thread(void *unused) {
    of_thread = malloc(3000);
    stale_on_stack();
    return unused;
}

static void *keep_in_thread(void *ready) {
    void *volatile local = malloc(5000);  // NOLINT(clang-analyzer-deadcode.DeadStores)
    of_thread = malloc(7000);
    pthread_barrier_wait(ready);
    for (;;) pause();
    return local;
}

OWN_FRAME void threads(void) {
    static pthread_barrier_t ready;
    pthread_t ended, running;
    pthread_barrier_init(&ready, NULL, 2);
    pthread_create(&running, NULL, keep_in_thread, &ready);
    pthread_barrier_wait(&ready);
    pthread_create(&ended, NULL, lose_in_thread, NULL);
    pthread_join(ended, NULL);
}

OWN_FRAME void seeming(void) {
    kept = &((char *)malloc(1000))[999];
    void *volatile *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[7] = make_list(10);
    putenv(strdup("HOME=/nowhere"));
    memtrack_pause();
    void *volatile *unseen = malloc(16);
    memtrack_resume();
    of_thread = (void *)unseen;
    unseen[1] = malloc(2000);
}

static void free_hidden(void) { free((void *)~hidden); }

OWN_FRAME void hide(void) {
    hidden = ~(uintptr_t)malloc(4000);
    atexit(free_hidden);
}

OWN_FRAME void exit_with_locals(void) {
    struct node *list = make_list(50);
    stale_on_stack();
    if (!hidden) errx(0, "leaving");
    puts(list->text);
}

/* The child's only pointer to its own block lies in one of the parent's. */
OWN_FRAME void forked(void) {
    void **shared = calloc(1, 64);
    kept = shared;
    if (fork()) {
        wait(NULL);
        return;
    }
    *shared = malloc(6000);
    lose_owner();
    kept = shared;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"owner", lose_owner},      {"heap", stale_in_heap}, {"stack", stale_on_stack},
                {"threads", threads},       {"seeming", seeming},    {"hidden", hide},
                {"exit", exit_with_locals}, {"fork", forked}};
    for (size_t i = 0; argc == 2 && i < sizeof ways / sizeof *ways; i++)
        if (!strcmp(argv[1], ways[i].name)) ways[i].run();
    return 0;
}
