// Clears its environment, forks a child, then execs itself with a single variable.
// The last image has no expectation, because a preload does not reach it.
// exit: 0
// expect: allocated main;before_clearenv = 5960
// expect: allocated main;child_without_env = 7550
// expect: allocated main;before_exec = 9420

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

FRAME void before_clearenv(void) {
    for (int i = 0; i < 40; i++) need(malloc(149));
}

FRAME void child_without_env(void) {
    for (int i = 0; i < 50; i++) need(malloc(151));
}

FRAME void before_exec(void) {
    for (int i = 0; i < 60; i++) need(malloc(157));
}

FRAME void clean_image(void) { need(malloc(163)); }

int main(int argc, char **argv) {
    if (argc > 1) {
        CHECK(getenv("KEPT_SETTING") && !getenv("DROPPED_SETTING"));
        clean_image();
        say_ok();
        return 0;
    }
    static char self[PATH_MAX];
    CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    CHECK(setenv("DROPPED_SETTING", "1", 1) == 0);
    before_clearenv();
    CHECK(clearenv() == 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        child_without_env();
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    before_exec();
    char *args[] = {argv[0], "clean", NULL};
    char *env[] = {"KEPT_SETTING=1", NULL};
    execve(self, args, env);
    CHECK(!"exec");
}
