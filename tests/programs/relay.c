/*
 * Two threads, or with an argument two processes, take turns. Each turn is a burst of small blocks, and then
 * 30,000 bytes that the turn frees again. Turns vary from far shorter than a shared time to far longer, and
 * never overlap.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TURNS = 600 };

static _Atomic long *turn;

__attribute__((noinline)) static void *take(size_t size) { return malloc(size); }

static void *run(void *side) {
    for (long own = (long)side; own < TURNS; own += 2) {
        while (*turn != own) sched_yield();
        void *large = take(30000);
        for (long i = own % 50 ? own % 7 : 100000; i > 0; i--) free(take(8));
        free(large);
        ++*turn;
    }
    return NULL;
}

int main(int argc, char **argv) {
    (void)argv;
    turn = mmap(NULL, sizeof *turn, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_t thread;
    if (argc > 1 && !fork()) return run((void *)1) != NULL;
    if (argc == 1 && pthread_create(&thread, NULL, run, (void *)1)) return 1;
    run(NULL);
    return argc > 1 ? wait(NULL) < 0 : pthread_join(thread, NULL);
}
