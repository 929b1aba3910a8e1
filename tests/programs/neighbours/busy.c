/* Three threads and three forked children each make 2,000 allocations in `work`, and leak 1,000 bytes. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 3, ALLOCATIONS = 2000 };

static void *work(void *unused) {
    (void)unused;
    for (size_t i = 2; i < ALLOCATIONS; i++) free(malloc(i * 10));
    return reallocarray(calloc(10, 10), 10, 100);
}

int main(void) {
    pthread_t threads[WORKERS];
    int failures = 0;
    for (int i = 0; i < WORKERS; i++) pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < WORKERS; i++) {
        int status = 1;
        if (!fork()) _exit(!work(NULL));
        wait(&status);
        failures += status != 0;
    }
    for (int i = 0; i < WORKERS; i++) pthread_join(threads[i], NULL);
    return failures;
}
