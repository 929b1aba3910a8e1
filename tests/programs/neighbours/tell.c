/* A library that interposes functions of libc, and prints the name of each that is called. */
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define TELL(name) (dprintf(STDOUT_FILENO, #name "\n"), (__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

pid_t wait(int *status) { return TELL(wait)(status); }
pid_t waitpid(pid_t pid, int *status, int options) { return TELL(waitpid)(pid, status, options); }
int execv(const char *path, char *const arguments[]) { return TELL(execv)(path, arguments); }
int execvp(const char *file, char *const arguments[]) { return TELL(execvp)(file, arguments); }

int clone(int (*function)(void *), void *stack, int flags, void *argument, ...) {
    return TELL(clone)(function, stack, flags, argument);
}
