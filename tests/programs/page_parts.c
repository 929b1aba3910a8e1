// Processes, threads, kinds of memory and modules that each have their peak at another time, for the HTML
// report. With -DLIBRARY it is the shared library. With an argument it has no children.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

void shared(size_t size);

#ifdef LIBRARY
static void *cache;

void shared(size_t size) { cache = memset(malloc(size), 1, size); }
#else
enum { ROUNDS = 100, ROUND_US = 8000, TABLE_BYTES = 6 << 20 };

static void *sessions[ROUNDS], *jobs[ROUNDS];
static pthread_barrier_t in_step;

static void open_session(int round) { sessions[round] = memset(malloc(40000), 1, 40000); }

static void churn(void) {
    for (int i = 0; i < 5; i++) free(malloc(1000));
    for (int i = 0; i < 5; i++) free(malloc(3000));
}

static void map_table(void) {
    void *table = mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(table, 1, TABLE_BYTES);
    munmap(table, TABLE_BYTES);
}

static void *work(void *unused) {
    pthread_setname_np(pthread_self(), "worker");
    for (int round = 0; round < ROUNDS; round++) {
        jobs[round] = malloc(10000);
        pthread_barrier_wait(&in_step);
    }
    return unused;
}

// It is gone before the run's peak.
static void run_child(void) {
    if (!fork()) _exit(!malloc(5000));
    wait(NULL);
    free(malloc(700000));
    shared(30000);
    _exit(0);
}

int main(int argc, char **argv) {
    (void)argv;
    if (argc == 1 && !fork()) run_child();
    wait(NULL);
    pthread_t thread;
    pthread_barrier_init(&in_step, NULL, 2);
    pthread_create(&thread, NULL, work, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        open_session(round);
        churn();
        if (round == ROUNDS / 2) map_table();
        usleep(ROUND_US);
        pthread_barrier_wait(&in_step);
    }
    shared(35000);
    return pthread_join(thread, NULL);
}
#endif
