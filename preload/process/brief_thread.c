#include "preload/process/brief_thread.h"

#include <pthread.h>
#include <signal.h>

#include "common/sys.h"
#include "preload/process/libc.h"

enum { SIGNAL_SET_BYTES = 8 };

bool brief_thread_start(void *(*work)(void *context), void *context) {
    uint64_t all = UINT64_MAX, before = 0;
    SYS_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, SIGNAL_SET_BYTES);
    pthread_t thread;
    bool has_started = libc.thread_create && !libc.thread_create(&thread, NULL, work, context) &&
                       !libc.thread_detach(thread);
    SYS_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &before, 0, SIGNAL_SET_BYTES);
    return has_started;
}
