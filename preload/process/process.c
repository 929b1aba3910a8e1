#include "preload/process/process.h"

#include <errno.h>
#include <linux/futex.h>
#include <unistd.h>

#include "common/text.h"
#include "preload/process/libc.h"
#include "preload/process/symbols.h"

#if ON_MUSL
/* For a program that starts without libc: no arguments, and no stack that could be found. */
static void *nothing_known[3];
void *process_stack_end = nothing_known;
#endif

static _Atomic uint32_t epoch_before_start;
struct process process = {.epoch = &epoch_before_start};

struct range loader_code;

/*
 * Under `ld.so ./program`, glibc before 2.36 leaves the loader's arguments on the stack, with a count written
 * over one of them. Its own pointer is past those.
 */
char **process_arguments(void) {
    char ***arguments = symbol_address(symbol_in(loader_object(), "_dl_argv"));
    return arguments ? *arguments : (char **)process_stack_end + 1;
}

char **process_environment(void) {
    if (environ || process.phase == STARTED) return environ;
    char **at = process_arguments();
    while (*at) at++;
    return at + 1;
}

size_t process_home_length(void) {
    const char *own = process.own_path, *slash = strrchr(own, '/');
    size_t length = slash ? (size_t)(slash + 1 - own) : 0, musl = strlen(MUSL_FOLDER);
    bool is_in_musl_folder = ON_MUSL && length > musl && text_after(own + length - musl - 1, "/" MUSL_FOLDER);
    return is_in_musl_folder ? length - musl : length;
}

/* A thread's CPU clock is numbered after its tid. */
uint32_t thread_id_of(pthread_t thread) {
    clockid_t clock;
    if (libc.thread_clock) return libc.thread_clock(thread, &clock) ? 0 : (uint32_t) ~(clock >> 3);
    if (thread != pthread_self()) return 0;
    /* Without libpthread, a process starts with one thread. A vfork child or a helper runs on that one. */
    long tid = *process.epoch && process_is_vfork_child() ? 0 : SYS_CALL(SYS_gettid);
    return tid > 0 ? (uint32_t)tid : process.identity.pid;
}

uint32_t process_current_pid(void) {
    int pid = sys_getpid();
    return pid > 0 ? (uint32_t)pid : process.identity.pid;
}

bool process_is_vfork_child(void) { return process_current_pid() != process.identity.pid; }

/* The kernel reads the word before it compares it, and with no time to wait it returns either way. */
bool address_is_readable(uint64_t address) {
    enum { UNLIKELY_WORD = 0x5a3c96e1 };
    long result =
        address ? SYS_CALL(SYS_futex, address & -4, FUTEX_WAIT_PRIVATE, UNLIKELY_WORD, &(struct timespec){0})
                : -EFAULT;
    return result != -EFAULT && result != SYS_REFUSED;
}
