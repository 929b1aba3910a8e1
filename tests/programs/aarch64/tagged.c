/* Allocates where the allocator tags its pointers, and fails where it does not. */
#include <stdint.h>

#include "../../cases/case.h"

int main(void) {
    uintptr_t tags = 0;
    for (int i = 0; i < 100; i++) {
        void *block = need(malloc(50));
        tags |= (uintptr_t)block >> 56;
        free(need(realloc(block, 60)));
    }
    need(malloc(7));
    return !tags;
}
