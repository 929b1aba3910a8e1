/* musl tells neither where the arguments are, nor when main returns. So the call of main goes through here.
 */
#include "preload/arch/stubs.h"
#include "preload/hooks/life_cycle.h"
#include "preload/hooks/next.h"
#include "preload/process/process.h"

#if ON_MUSL
typedef int main_function(int count, char **arguments, char **environment);

static main_function *program_main;

static int run_main(int count, char **arguments, char **environment) {
    /* Only musl's frames are outside this one, and they have no unwind data. */
    __asm__ volatile(ARCH_MARK_ROOT);
    int status = program_main(count, arguments, environment);
    life_cycle_exit_begun(NULL);
    return status;
}

/* It is the first call of the program, and runs all constructors. */
EXPORT int __libc_start_main(main_function *given, int count, char **arguments, void *init, void *fini,
                             void *loader_fini) {
    process_stack_end = arguments - 1;
    program_main = given;
    return NEXT(__libc_start_main)(run_main, count, arguments, init, fini, loader_fini);
}
#endif
