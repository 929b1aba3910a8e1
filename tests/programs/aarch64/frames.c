/* Allocates a block of a telling size below each shape of frame that is special on aarch64. */
#include <alloca.h>
#include <setjmp.h>
#include <signal.h>

#include "../../cases/case.h"

static sigjmp_buf resume;
static volatile size_t size_in_handler;
static volatile int *volatile nowhere;

FRAME void handler(int number) {
    need(malloc(size_in_handler));
    siglongjmp(resume, number);
}

/* These two never save their return address. */
FRAME void leaf(void) { __builtin_trap(); }

FRAME void leaf_with_locals(void) {
    volatile int locals[100];
    locals[7] = 1;
    *nowhere = locals[7];
}

/* The interrupted registers are the same from both callers, except for the link register. */
FRAME void first_caller(void) {
    size_in_handler = 1001;
    if (!sigsetjmp(resume, 1)) leaf();
}

FRAME void second_caller(void) {
    size_in_handler = 1002;
    if (!sigsetjmp(resume, 1)) leaf();
}

FRAME void third_caller(void) {
    size_in_handler = 1003;
    if (!sigsetjmp(resume, 1)) leaf_with_locals();
}

FRAME void block(size_t size) { need(malloc(size)); }

/* Its frame record is at the bottom of a frame that is large enough to pass for a signal's. */
void without_cfi(size_t size, void (*callee)(size_t));
__asm__(
    ".globl without_cfi\n"
    ".type without_cfi, %function\n"
    "without_cfi:\n"
    "    sub sp, sp, #8192\n"
    "    stp x29, x30, [sp]\n"
    "    mov x29, sp\n"
    "    blr x1\n"
    "    ldp x29, x30, [sp]\n"
    "    add sp, sp, #8192\n"
    "    ret\n"
    ".size without_cfi, . - without_cfi\n");

FRAME void calls_assembly(void) {
    volatile char locals[200];
    locals[0] = 1;
    without_cfi(1003 + locals[0], block);
}

FRAME void with_alloca(size_t size) {
    _Alignas(256) char aligned[256];
    char *dynamic = alloca(size);
    block(size);
    __asm__ volatile("" : : "r"(aligned), "r"(dynamic) : "memory");
}

int main(void) {
    struct sigaction action = {.sa_handler = handler};
    CHECK(sigaction(SIGTRAP, &action, NULL) == 0 && sigaction(SIGSEGV, &action, NULL) == 0);
    first_caller();
    second_caller();
    third_caller();
    calls_assembly();
    with_alloca(1005);
    say_ok();
}
