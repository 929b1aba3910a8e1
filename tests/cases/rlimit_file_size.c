// Limits the files it may write to 64 KiB and allocates, then execs itself and
// allocates again. It writes no file, so it must never receive SIGXFSZ.
// exit: 0
// expect: allocations main;after_lowering = 20000
// expect: allocations main;started_limited = 20000

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "case.h"

FRAME void after_lowering(void) {
    for (int i = 0; i < 20000; i++) free(need(malloc(563)));
}

FRAME void started_limited(void) {
    for (int i = 0; i < 20000; i++) free(need(malloc(569)));
}

int main(int argc, char **argv) {
    if (argc > 1) {
        started_limited();
        say_ok();
        return 0;
    }
    static char self[PATH_MAX];
    CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    struct rlimit limit = {65536, 65536};
    CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    after_lowering();
    execl(self, argv[0], "limited", (char *)NULL);
    CHECK(!"exec");
}
