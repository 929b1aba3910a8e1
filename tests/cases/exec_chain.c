// Replaces itself twice with exec, so three images share one process id. The
// first image also carries on after an exec that fails.
// exit: 0
// expect: allocated main;first_image = 11300
// expect: allocated main;after_failed_exec = 12700
// expect: allocated main;second_image = 26200
// expect: allocations main;third_image = 300
// expect: leaked main;third_image = 41100

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

FRAME void first_image(void) {
    for (int i = 0; i < 100; i++) need(malloc(113));
}

FRAME void after_failed_exec(void) {
    for (int i = 0; i < 100; i++) need(malloc(127));
}

FRAME void second_image(void) {
    for (int i = 0; i < 200; i++) need(malloc(131));
}

FRAME void third_image(void) {
    for (int i = 0; i < 300; i++) need(malloc(137));
}

int main(int argc, char **argv) {
    static char self[PATH_MAX];
    char pid[32];
    CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    snprintf(pid, sizeof pid, "%d", (int)getpid());
    if (argc == 1) {
        first_image();
        CHECK(execl("./no-such-program", "none", (char *)NULL) == -1 && errno == ENOENT);
        after_failed_exec();
        execl(self, argv[0], pid, (char *)NULL);
        CHECK(!"first exec");
    }
    CHECK(strtol(argv[1], NULL, 10) == getpid());
    if (argc == 2) {
        second_image();
        char *args[] = {argv[0], pid, "last", NULL};
        execv(self, args);
        CHECK(!"second exec");
    }
    third_image();
    say_ok();
}
