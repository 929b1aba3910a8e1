#include "common/sys.h"

#include <limits.h>
#include <linux/futex.h>

#include "common/arch/syscall.h"

bool (*_Atomic sys_gate)(long number, const long arguments[6]);

long sys_call(long number, long a, long b, long c, long d, long e, long f) {
    bool (*allows)(long, const long *) = sys_gate;
    if (allows && !allows(number, (const long[]){a, b, c, d, e, f})) return SYS_REFUSED;
    return arch_syscall(number, a, b, c, d, e, f);
}

void (*sys_on_private_map)(uint64_t start, uint64_t end, bool is_mapped);

void *sys_map_private(size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory = sys_mapping(SYS_CALL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, flags, -1, 0));
    if (memory && sys_on_private_map) sys_on_private_map((uint64_t)memory, (uint64_t)memory + size, true);
    return memory;
}

void sys_unmap_private(void *memory, size_t size) {
    if (sys_on_private_map) sys_on_private_map((uint64_t)memory, (uint64_t)memory + size, false);
    sys_munmap(memory, size);
}

static struct timespec timespec_of(uint64_t ns) {
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

long sys_wait_on(const _Atomic uint32_t *word, uint32_t seen, uint64_t timeout_ns) {
    struct timespec timeout = timespec_of(timeout_ns);
    return SYS_CALL(SYS_futex, word, FUTEX_WAIT, seen, &timeout);
}

void sys_signal(_Atomic uint32_t *word) {
    ++*word;
    SYS_CALL(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

/* Of all the calls that sleep, a program is least likely to forbid itself this one. */
void sys_sleep_us(long microseconds) {
    static _Atomic uint32_t never_signalled;
    sys_wait_on(&never_signalled, 0, (uint64_t)microseconds * 1000);
}
