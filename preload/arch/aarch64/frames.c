#include <sys/auxv.h>
#include <ucontext.h>

#include "common/libc.h"
#include "preload/arch/arch.h"

enum { LINK_REGISTER = 30 };

#if ON_MUSL
/* It has no makecontext. */
uint64_t arch_coroutine_return_address(void) { return 0; }
#else
static void never_runs(void) {}

uint64_t arch_coroutine_return_address(void) {
    uint64_t stack[16];
    ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
    makecontext(&context, never_runs, 0);
    return context.uc_mcontext.regs[LINK_REGISTER];
}
#endif

void *arch_resolve_indirect(void *resolver) {
    /* As in <sys/ifunc.h>, which glibc has from 2.30 on. */
    const uint64_t has_second_argument = UINT64_C(1) << 62;
    struct {
        uint64_t size, hwcap, hwcap2;
    } features = {sizeof features, getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
    void *(*resolve)(uint64_t, const void *) = resolver;
    return resolve(features.hwcap | has_second_argument, &features);
}
