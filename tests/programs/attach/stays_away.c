/* After a line of input it moves to a coroutine's stack, and allocates there until it is killed. */
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

static char stack[256 << 10];
void *volatile sink;

static void churn(void) {
    puts("away");
    for (;; usleep(1000))
        for (int i = 0; i < 500; i++) free(sink = malloc(100));
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    getchar();
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine, churn, 0);
    return setcontext(&coroutine);
}
