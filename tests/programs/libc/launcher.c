/* Usage: launcher [HOW PROGRAM ARGUMENT...]. Leaks a block, and then starts the program in that way. */
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "../../cases/case.h"

#ifdef __GLIBC__
FRAME void on_glibc(void) { need(malloc(1000)); }
#define LEAK on_glibc
#else
FRAME void on_musl(void) { need(malloc(1000)); }
#define LEAK on_musl
#endif

int main(int count, char **arguments) {
    LEAK();
    if (count < 3) return say_ok(), 0;
    const char *how = arguments[1];
    char **command = arguments + 2;
    int status = -1;
    pid_t child;
    if (!strcmp(how, "execve")) execve(*command, command, environ);
    if (!strcmp(how, "execvp")) execvp(*command, command);
    if (!strcmp(how, "spawn"))
        CHECK(!posix_spawn(&child, *command, NULL, NULL, command, environ) && wait(&status) == child);
    // NOLINTBEGIN(cert-env33-c)
    if (!strcmp(how, "system")) status = system(*command);
    if (!strcmp(how, "popen")) status = pclose(need(popen(*command, "w")));
    if (!strcmp(how, "system-then-exec") && !system("true")) execv(*command, command);
    // NOLINTEND(cert-env33-c)
    CHECK(status == 0);
}
