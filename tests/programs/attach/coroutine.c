/*
 * Each line of input moves it from its own stack to a coroutine's small one, or back. On the way back it says
 * whether the memory below that one is as it was.
 */
#include <stdbool.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

static struct { char below[64 << 10], stack[4 << 10]; } memory;

static bool say_and_wait(const char *line) {
    return write(STDOUT_FILENO, line, strlen(line)) > 0 && read(STDIN_FILENO, &(char){0}, 1) == 1;
}

static void wait_inside(void) { say_and_wait("inside\n"); }

static bool is_intact(void) {
    for (size_t i = 0; i < sizeof memory.below; i++)
        if (memory.below[i]) return false;
    return true;
}

int main(void) {
    while (say_and_wait(is_intact() ? "intact\n" : "overwritten\n")) {
        ucontext_t own, coroutine;
        getcontext(&coroutine);
        coroutine.uc_stack = (stack_t){.ss_sp = memory.stack, .ss_size = sizeof memory.stack};
        coroutine.uc_link = &own;
        makecontext(&coroutine, wait_inside, 0);
        swapcontext(&own, &coroutine);
    }
}
