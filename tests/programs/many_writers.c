/* many_writers COUNT exit|kill: in two processes, each of four threads keeps COUNT blocks and frees as many.
 */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cases/case.h"

enum { THREADS = 4, BLOCK_BYTES = 48, TURNS_ON_A_PATH = 64 };

static long count;
static _Atomic long turns;
static void *volatile last;

FRAME static void kept_block(void) { last = need(malloc(BLOCK_BYTES)); }

FRAME static void freed_block(void) {
    void *volatile block = need(malloc(BLOCK_BYTES));
    free(block);
}

/* Call paths keep changing, so that the replay's threads keep adding to the tables that they share. */
FRAME static void descend(long path) {
    if (path <= 1) {
        kept_block();
        freed_block();
    } else if (path % 2) {
        descend(path / 2);
        last = NULL;
    } else {
        descend(path / 2);
    }
}

static void *work(void *unused) {
    for (long i = 0; i < count; i++) descend(turns++ / TURNS_ON_A_PATH);
    return unused;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    count = strtol(argv[1], NULL, 10);
    pid_t child = fork();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, NULL)) return 1;
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    if (child) waitpid(child, NULL, 0);
    if (!strcmp(argv[2], "kill")) raise(SIGKILL);
    return 0;
}
