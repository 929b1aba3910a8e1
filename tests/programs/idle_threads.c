/* 500 threads allocate once and rest. One of them later allocates 100,000 times. Prints the disk and the RSS
 * in between. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 500 };

static void *volatile kept;
static sem_t has_allocated, may_go_on;

static void *idle(void *is_busy_later) {
    kept = malloc(10);
    sem_post(&has_allocated);
    while (!is_busy_later) pause();
    sem_wait(&may_go_on);
    for (int i = 0; i < 100000; i++) kept = malloc(1);
    return NULL;
}

int main(void) {
    pthread_t thread;
    for (long i = 1; i <= THREADS; i++)
        if (pthread_create(&thread, NULL, idle, (void *)(i / THREADS)) || sem_wait(&has_allocated)) return 1;
    /* NOLINTNEXTLINE(cert-env33-c): the command is fixed */
    if (system("du -sk profile/runs; grep VmRSS /proc/$PPID/status")) return 1;
    return sem_post(&may_go_on) || pthread_join(thread, NULL);
}
