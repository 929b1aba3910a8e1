#include <sys/auxv.h>
#include <sys/ifunc.h>
#include <ucontext.h>

#include "preload/arch/arch.h"

enum { LINK_REGISTER = 30 };

/* The word takes the place of a saved x29, so the frame has the size and shape that it has on x86-64. */
const uint8_t arch_trampoline[] = {
    0x3f, 0x23, 0x03, 0xd5, /* paciasp, which is a landing pad too */
    0xe5, 0x7b, 0xbf, 0xa9, /* stp x5, x30, [sp, #-16]! */
    0xe5, 0x03, 0x00, 0x91, /* mov x5, sp */
    0x85, 0x00, 0x00, 0xf9, /* str x5, [x4] */
    0x60, 0x00, 0x3f, 0xd6, /* blr x3 */
    0xe5, 0x7b, 0xc1, 0xa8, /* ldp x5, x30, [sp], #16 */
    0xbf, 0x23, 0x03, 0xd5, /* autiasp */
    0xc0, 0x03, 0x5f, 0xd6, /* ret */
};
const size_t arch_trampoline_size = sizeof arch_trampoline;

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
