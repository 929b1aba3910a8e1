#include <ucontext.h>

#include "preload/arch/arch.h"

const uint8_t arch_trampoline[] = {
    0xf3, 0x0f, 0x1e, 0xfa, /* endbr64 */
    0x41, 0x51,             /* push %r9 */
    0x49, 0x89, 0x20,       /* mov %rsp, (%r8) */
    0xff, 0xd1,             /* call *%rcx */
    0x59,                   /* pop %rcx */
    0xc3,                   /* ret */
    0xcc, 0xcc, 0xcc,
};
const size_t arch_trampoline_size = sizeof arch_trampoline;

static void never_runs(void) {}

uint64_t arch_coroutine_return_address(void) {
    uint64_t stack[16];
    ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
    makecontext(&context, never_runs, 0);
    return *(const uint64_t *)context.uc_mcontext.gregs[REG_RSP];
}

void *arch_resolve_indirect(void *resolver) { return ((void *(*)(void))resolver)(); }
