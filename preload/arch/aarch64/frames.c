#include <sys/auxv.h>
#include <sys/ifunc.h>
#include <ucontext.h>

#include "preload/arch/arch.h"

enum { LINK_REGISTER = 30 };

static void never_runs(void) {}

uint64_t arch_coroutine_return_address(void) {
    uint64_t stack[16];
    ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
    makecontext(&context, never_runs, 0);
    return context.uc_mcontext.regs[LINK_REGISTER];
}

void *arch_resolve_indirect(void *resolver) {
    __ifunc_arg_t features = {
        ._size = offsetof(__ifunc_arg_t, _hwcap2) + sizeof features._hwcap2,
        ._hwcap = getauxval(AT_HWCAP),
        ._hwcap2 = getauxval(AT_HWCAP2),
    };
    void *(*resolve)(uint64_t, const __ifunc_arg_t *) = resolver;
    return resolve(features._hwcap | _IFUNC_ARG_HWCAP, &features);
}
