// Forks five children and calls wait until it reports ECHILD. As a subreaper it
// would also be handed any stray grandchild.
// exit: 0
// expect: leaked main;child_block = 2615
// expect: leaked main;parent_block = 1082

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

FRAME void child_block(void) { need(malloc(523)); }
FRAME void parent_block(void) { need(malloc(541)); }

int main(void) {
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    parent_block();
    for (int i = 0; i < 5; i++) {
        pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0) {
            child_block();
            exit(9);
        }
    }
    int reaped = 0, status;
    while (wait(&status) > 0) {
        CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 9);
        reaped++;
    }
    CHECK(errno == ECHILD && reaped == 5);
    parent_block();
    say_ok();
}
