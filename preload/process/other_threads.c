#include "preload/process/other_threads.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>

#include "common/proc_status.h"
#include "preload/process/libc.h"
#include "preload/process/process.h"

/* libc keeps this signal for itself, and so lets no thread block it or wait for it. */
enum { HALT_SIGNAL = 33, SIGNAL_SET_BYTES = 8, HAS_RESTORER = 0x04000000, ROUNDS = 2, ROUND_US = 200 };

struct kernel_sigaction {
    void (*handler)(int);
    unsigned long flags;
    void (*restorer)(int);
    uint64_t mask;
};

static void halt(int number) {
    (void)number;
    for (;;) sys_sleep_us(NS_PER_SECOND);
}

/* Returns whether the list held the calling thread. /proc can belong to another pid namespace. */
static bool signal_others(int number) {
    int folder = sys_open("/proc/self/task", O_RDONLY | O_DIRECTORY);
    _Alignas(struct dirent) char entries[512] = {0};
    bool has_own = false;
    for (long size; folder >= 0 && (size = SYS_CALL(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size; at += ((struct dirent *)(entries + at))->d_reclen) {
            long tid = strtol(((struct dirent *)(entries + at))->d_name, NULL, 10);
            bool is_own = tid == thread_id_of(pthread_self());
            if (tid > 0 && !SYS_CALL(SYS_tgkill, process.identity.pid, tid, is_own ? 0 : number))
                has_own |= is_own;
        }
    }
    if (folder >= 0) sys_close(folder);
    return has_own;
}

bool other_threads_may_exist(void) {
    uint64_t count = 0;
    return !proc_status_number("self", "Threads", &count) || count != 1;
}

bool other_threads_halt(void) {
    uint64_t all = UINT64_MAX;
    if (!is_single_threaded() && !signal_others(0)) return false;
    SYS_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, 0, SIGNAL_SET_BYTES);
    if (is_single_threaded()) return true;

    struct kernel_sigaction action = {halt, SA_ONSTACK | HAS_RESTORER, halt, all};
    if (SYS_CALL(SYS_rt_sigaction, HALT_SIGNAL, &action, 0, SIGNAL_SET_BYTES)) return false;
    /* The second round is for threads that were being created during the first. */
    for (int round = 0; round < ROUNDS; round++) {
        if (round) sys_sleep_us(ROUND_US);
        signal_others(HALT_SIGNAL);
    }
    return true;
}
