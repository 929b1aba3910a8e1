// Enters a new user namespace, which the kernel refuses with EINVAL if the process has
// a second thread. A refusal for any other reason is accepted.
// exit: 0
// expect: leaked main;before_unshare = 547
// expect: allocations main;after_unshare = 20000
// expect: leaked main;after_unshare = 11140

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

FRAME void before_unshare(void) { need(malloc(547)); }

FRAME void after_unshare(void) {
    for (int i = 0; i < 20000; i++) {
        void *block = need(malloc(557));
        if (i % 1000) free(block);
    }
}

int main(void) {
    before_unshare();
    if (access("/proc/self/ns/user", F_OK) == 0) CHECK(unshare(CLONE_NEWUSER) == 0 || errno != EINVAL);
    after_unshare();
    say_ok();
}
