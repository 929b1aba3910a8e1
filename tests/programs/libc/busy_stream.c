/* Exits while a thread holds a stream's lock nearly all the time. */
#include <pthread.h>

#include "../../cases/case.h"

static void *hold_stream(void *stream) {
    for (;; usleep(20)) {
        flockfile(stream);
        usleep(2000);
        funlockfile(stream);
    }
    return NULL;
}

int main(void) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, hold_stream, need(fopen("/dev/null", "w"))));
    usleep(50000);
    puts("ok");
}
