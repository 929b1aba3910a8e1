/* A program without libpthread opens a plugin that brings it, as glibc before 2.34 allows. */
#include <dlfcn.h>
#include <pthread.h>

#include "../../cases/case.h"

#ifdef PLUGIN
FRAME void *in_thread(void *unused) {
    CHECK(!pthread_setname_np(pthread_self(), "late"));
    need(malloc(700));
    return unused;
}

void start_thread(void) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, in_thread, NULL) && !pthread_join(thread, NULL));
}
#else
int main(void) {
    CHECK(!dlopen("libpthread.so.0", RTLD_NOW | RTLD_NOLOAD));
    void (*start_thread)(void) = need(dlsym(need(dlopen("./threads.so", RTLD_NOW)), "start_thread"));
    start_thread();
    say_ok();
}
#endif
