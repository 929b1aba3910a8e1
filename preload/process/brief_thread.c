#include "preload/process/brief_thread.h"

#include <pthread.h>
#include <signal.h>

#include "common/sys.h"

enum { SIGNAL_SET_BYTES = 8 };

bool brief_thread_start(void *(*work)(void *context), void *context) {
    uint64_t all = UINT64_MAX, before = 0;
    SYS_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, SIGNAL_SET_BYTES);
    pthread_t thread;
    bool has_started = !pthread_create(&thread, NULL, work, context) && !pthread_detach(thread);
    SYS_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &before, 0, SIGNAL_SET_BYTES);
    return has_started;
}
