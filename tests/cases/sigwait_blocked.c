// Blocks every signal, sends some to its own process and collects them with sigwait.
// No other signal may be pending at the end.
// exit: 0
// expect: allocations main;between_signals = 6000
// expect: leaked main;between_signals = 1686

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

FRAME void between_signals(void) {
    for (int i = 0; i < 999; i++) free(need(malloc(281)));
    need(malloc(281));
}

int main(void) {
    const int sent[] = {SIGTERM, SIGUSR1, SIGUSR2, SIGPROF, SIGHUP, SIGRTMIN};
    sigset_t all, pending;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    for (int i = 0; i < 6; i++) {
        CHECK(kill(getpid(), sent[i]) == 0);
        between_signals();
        CHECK(usleep(10000) == 0);
        int received;
        CHECK(sigwait(&all, &received) == 0 && received == sent[i]);
    }
    CHECK(sigpending(&pending) == 0);
    for (int s = 1; s <= SIGRTMAX; s++) CHECK(sigismember(&pending, s) != 1);
    say_ok();
}
