#include "preload/process/process.h"

#include <unistd.h>

#include "preload/process/log.h"

extern void *__libc_stack_end; /* points at the kernel's argc, argv and envp */

static _Atomic uint32_t epoch_before_start;
struct process process = {.epoch = &epoch_before_start};

struct range loader_code;

char **process_arguments(void) { return (char **)__libc_stack_end + 1; }

char **process_environment(void) {
    if (environ || process.phase == STARTED) return environ;
    return process_arguments() + *(const long *)__libc_stack_end + 1;
}

void process_stop(const char *what, int error) {
    if (!atomic_exchange(&process.stopped, true))
        log_line(what, ": ", error_text(error), ". The program goes on without being recorded.");
}
