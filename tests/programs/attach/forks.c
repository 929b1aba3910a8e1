/* A second thread forks one child after another, until the input ends. */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void *fork_often(void *unused) {
    (void)unused;
    do {
        if (!fork()) _exit(0);
    } while (wait(NULL) > 0);
    return NULL;
}

int main(void) {
    pthread_create(&(pthread_t){0}, NULL, fork_often, NULL);
    puts("ready");
    fflush(stdout);
    return getchar() != EOF;
}
