/* The static zstd that is linked in was built for glibc, and some distributions build it to call these. */
#include <string.h>

#include "common/libc.h"

#if ON_MUSL
static size_t within(size_t size, size_t room) {
    if (size > room) __builtin_trap();
    return size;
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room) {
    return memcpy(to, from, within(size, room));
}
void *__memmove_chk(void *to, const void *from, size_t size, size_t room) {
    return memmove(to, from, within(size, room));
}
void *__memset_chk(void *to, int byte, size_t size, size_t room) {
    return memset(to, byte, within(size, room));
}
#endif
