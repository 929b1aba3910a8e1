#include <ucontext.h>

#include "common/libc.h"
#include "preload/arch/arch.h"

#if ON_MUSL
/* It has no makecontext. */
uint64_t arch_coroutine_return_address(void) { return 0; }
#else
static void never_runs(void) {}

uint64_t arch_coroutine_return_address(void) {
    uint64_t stack[16];
    ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
    makecontext(&context, never_runs, 0);
    return *(const uint64_t *)context.uc_mcontext.gregs[REG_RSP];
}
#endif

void *arch_resolve_indirect(void *resolver) { return ((void *(*)(void))resolver)(); }
