// The signal stack is a local array, so it lies inside the thread's own stack. A timer's handler maps and
// unmaps a page there, often in the middle of a malloc hook. What a handler allocates has its whole stack.
// build:
// exit: 0
// expect: allocations main;churn = 1000000
// expect: leaked on_request = 77
// expect on glibc: leaked main;interrupted;on_request = 77

#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "case.h"

static void on_timer(int number) {
    (void)number;
    munmap(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

FRAME static void on_request(int number) {
    (void)number;
    need(malloc(77));
}

FRAME static void churn(void) {
    for (int i = 0; i < 1000000; i++) free(malloc(40));
}

FRAME static void interrupted(void) { raise(SIGUSR1); }

int main(void) {
    char room[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_ONSTACK | SA_RESTART},
              NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_request, .sa_flags = SA_ONSTACK}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    churn();
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    interrupted();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    say_ok();
}
