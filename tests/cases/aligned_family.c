// Calls each aligned C allocator, and malloc with size zero. It writes to every byte
// that malloc_usable_size reports.
// exit: 0
// expect: leaked main;with_posix_memalign = 449
// expect: leaked main;with_aligned_alloc = 768
// expect: leaked main;with_memalign = 457
// expect: leaked main;with_valloc = 461
// expect: allocations main;with_zero_size = 1
// expect: allocated main;with_zero_size = 0

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "case.h"

FRAME void *with_posix_memalign(void) {
    void *block;
    CHECK(posix_memalign(&block, 128, 449) == 0);
    return block;
}

FRAME void *with_aligned_alloc(void) { return aligned_alloc(256, 768); }
FRAME void *with_memalign(void) { return memalign(512, 457); }
FRAME void *with_valloc(void) { return valloc(461); }
FRAME void *with_zero_size(void) { return malloc(0); }

static void use(void *block, size_t alignment, size_t size) {
    CHECK(block && (uintptr_t)block % alignment == 0 && malloc_usable_size(block) >= size);
    memset(block, 1, malloc_usable_size(block));
}

int main(void) {
    use(with_posix_memalign(), 128, 449);
    use(with_aligned_alloc(), 256, 768);
    use(with_memalign(), 512, 457);
    use(with_valloc(), sysconf(_SC_PAGESIZE), 461);
    use(with_zero_size(), 1, 0);
    say_ok();
}
