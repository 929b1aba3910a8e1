// Limits its address space to 128 MiB and uses 32 MiB of it, then execs itself and
// does the same in an image that started under the limit.
// exit: 0
// expect: allocated main;after_lowering;large_blocks = 33554432
// expect: allocated main;started_limited;large_blocks = 33554432
// expect: allocations main;over_the_limit = 0

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "case.h"

enum { MIB = 1 << 20 };

FRAME void large_blocks(void) {
    void *blocks[32];
    for (int i = 0; i < 32; i++) blocks[i] = need(malloc(MIB));
    for (int i = 0; i < 32; i++) free(blocks[i]);
}

FRAME void after_lowering(void) { large_blocks(); }
FRAME void started_limited(void) { large_blocks(); }
FRAME void over_the_limit(void) { CHECK(malloc(160 * MIB) == NULL && errno == ENOMEM); }

int main(int argc, char **argv) {
    if (argc > 1) {
        started_limited();
        over_the_limit();
        say_ok();
        return 0;
    }
    static char self[PATH_MAX];
    CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    struct rlimit limit = {128 * MIB, 128 * MIB};
    CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
    after_lowering();
    execl(self, argv[0], "limited", (char *)NULL);
    CHECK(!"exec");
}
