/*
 * Allocates under a chain of real and inlined calls. With an argument it does so in a signal handler that
 * has interrupted the vDSO. inline_chain.rs is its twin.
 */
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#define INLINED static inline __attribute__((always_inline))
#define CALLED static __attribute__((noinline))

static void *volatile kept;
static volatile size_t size = 1000003;

INLINED void inner(void) {
    kept = malloc(size); /* the allocating call */
    /* A cold piece gives the inlined calls a list of ranges. */
    if (__builtin_expect(!kept, 0)) abort();
}

INLINED void middle(void) { inner(); }

CALLED void outer(void) { middle(); }

INLINED void dispatch(void) { outer(); }

CALLED void on_fault(int signal_number) {
    (void)signal_number;
    dispatch();
    exit(0);
}

/* The vDSO stores the time itself, so a bad pointer faults inside it. */
CALLED void fault_in_vdso(void) {
    static struct timespec *volatile nowhere = (struct timespec *)8;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
    clock_gettime(CLOCK_MONOTONIC_COARSE, nowhere);
}

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 1) fault_in_vdso();
    dispatch();
    return 0;
}
