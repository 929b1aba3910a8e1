#include "preload/hooks/musl/outer_call.h"

#include "preload/arch/stubs.h"
#include "preload/process/symbols.h"

#if ON_MUSL
/* A call that is further up than this was left with longjmp. */
enum { MUSL_FRAMES_BYTES_MAX = 64 << 10 };

static struct range musl;
static THREAD_LOCAL struct registers outer; /* zeroed outside such a call */

void outer_call_init(void) { musl = object_range(libc_object()); }

CALLBACK(outer_call, 5);
long hook_outer_call(long (*function)(long, long, long, long), long a, long b, long c, long d,
                     struct registers caller) {
    struct registers before = outer;
    outer = caller;
    long result = function(a, b, c, d);
    outer = before;
    return result;
}

const struct registers *outer_call_or(const struct registers *caller) {
    uint64_t sp = caller->slot[REGISTER_SP];
    bool is_inside =
        outer.slot[REGISTER_SP] - sp < MUSL_FRAMES_BYTES_MAX && range_holds(&musl, caller->slot[REGISTER_PC]);
    return is_inside ? &outer : caller;
}
#endif
