// Starts copies of itself with vfork, posix_spawn and system, and allocates
// between them. One vfork child fails to exec and leaves with _exit.
// exit: 0
// expect: allocations main;parent_blocks = 50
// expect: leaked main;parent_blocks = 10550
// expect: allocations main;spawned_blocks = 60
// expect: leaked main;spawned_blocks = 18420

#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

FRAME void parent_blocks(void) {
    for (int i = 0; i < 10; i++) need(malloc(211));
}

FRAME void spawned_blocks(void) {
    for (int i = 0; i < 20; i++) need(malloc(307));
}

static int exit_code_of(pid_t child) {
    int status = 0;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

FRAME int run_with_vfork(const char *path, char **args) {
    pid_t child = vfork();
    if (child == 0) {
        execv(path, args);
        _exit(127);
    }
    return exit_code_of(child);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        spawned_blocks();
        return 7;
    }
    static char self[PATH_MAX];
    CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    char *args[] = {argv[0], "child", NULL};

    parent_blocks();
    CHECK(run_with_vfork(self, args) == 7);
    parent_blocks();
    CHECK(run_with_vfork("./no-such-program", args) == 127);
    parent_blocks();
    pid_t child;
    CHECK(posix_spawn(&child, self, NULL, NULL, args, environ) == 0);
    CHECK(exit_code_of(child) == 7);
    parent_blocks();
    CHECK(setenv("SPAWN_SELF", self, 1) == 0);
    int status = system("\"$SPAWN_SELF\" child");  // NOLINT(cert-env33-c): the call under test
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
    parent_blocks();
    say_ok();
}
