/* A thread that would abort the process if it went on running for long after the exit had begun. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "../cases/case.h"

static atomic_bool is_exiting;

static void *watch(void *unused) {
    while (!is_exiting) usleep(1000);
    usleep(150000);
    abort();
    return unused;
}

__attribute__((destructor)) static void begin_exit(void) { is_exiting = true; }

int main(void) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, watch, NULL));
    say_ok();
    getchar();
}
