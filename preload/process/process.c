#include "preload/process/process.h"

#include <unistd.h>

#include "preload/process/log.h"
#include "preload/process/symbols.h"

extern void *__libc_stack_end; /* points at the kernel's argc, argv and envp */

static _Atomic uint32_t epoch_before_start;
struct process process = {.epoch = &epoch_before_start};

struct range loader_code;

/*
 * Under `ld.so ./program`, glibc before 2.36 leaves the loader's arguments on the stack, with a count written
 * over one of them. Its own pointer is past those.
 */
char **process_arguments(void) {
    char ***arguments = symbol_address(symbol_in(loader_object(), "_dl_argv"));
    return arguments ? *arguments : (char **)__libc_stack_end + 1;
}

char **process_environment(void) {
    if (environ || process.phase == STARTED) return environ;
    char **at = process_arguments();
    while (*at) at++;
    return at + 1;
}

void process_stop(const char *what, int error) {
    if (!atomic_exchange(&process.stopped, true))
        log_line(what, ": ", error_text(error), ". The program goes on without being recorded.");
}
