// Raises a signal whose handler allocates on an alternate stack between two guard
// pages. The interrupted frames are on the ordinary stack.
// build: -Wl,-z,now
// exit: 0
// expect: allocations on_alternate_stack;handler_block = 20
// expect: leaked on_alternate_stack;handler_block = 5420
// expect on glibc: leaked main;send_signal;on_alternate_stack;handler_block = 5420
// expect: leaked main;ordinary_block = 5540

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "case.h"

FRAME void handler_block(void) { need(malloc(271)); }
FRAME void ordinary_block(void) { need(malloc(277)); }

FRAME void on_alternate_stack(int signal_number) {
    (void)signal_number;
    stack_t current;
    CHECK(sigaltstack(NULL, &current) == 0 && (current.ss_flags & SS_ONSTACK));
    handler_block();
}

FRAME void send_signal(void) { CHECK(raise(SIGUSR1) == 0); }

int main(void) {
    size_t page = sysconf(_SC_PAGESIZE), size = (SIGSTKSZ + 8192 + page - 1) / page * page;
    char *area = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area + page, size, PROT_READ | PROT_WRITE) == 0);
    stack_t stack = {.ss_sp = area + page, .ss_size = size};
    struct sigaction action = {.sa_handler = on_alternate_stack, .sa_flags = SA_ONSTACK};
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    for (int i = 0; i < 20; i++) {
        send_signal();
        ordinary_block();
    }
    say_ok();
}
