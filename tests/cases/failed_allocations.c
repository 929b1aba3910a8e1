// Makes requests that must fail and checks how each reports it. It also checks that
// errno starts at zero and that free leaves it alone.
// exit: 0
// expect: allocations main;refused_requests = 0
// expect: allocations main;errno_block = 20000
// expect: leaked main;errno_block = 0
// expect: leaked main;kept_block = 443

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "case.h"

static volatile size_t half = SIZE_MAX / 2 + 2, impossible = PTRDIFF_MAX / 2, odd_alignment = 24;

FRAME void *kept_block(void) { return need(malloc(443)); }
FRAME void *errno_block(void) { return need(malloc(439)); }

FRAME void refused_requests(void *kept) {
    errno = 0;
    CHECK(malloc(impossible) == NULL && errno == ENOMEM);
    errno = 0;
    CHECK(calloc(half, 2) == NULL && errno == ENOMEM);
    errno = 0;
    CHECK(reallocarray(kept, half, 2) == NULL && errno == ENOMEM);
    void *result = kept;
    CHECK(posix_memalign(&result, odd_alignment, 100) == EINVAL && result == kept);
    CHECK(posix_memalign(&result, 64, impossible) == ENOMEM && result == kept);
    CHECK(mmap(NULL, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED && errno == EINVAL);
}

int main(void) {
    int errno_at_start = errno;
    refused_requests(kept_block());
    for (int i = 0; i < 20000; i++) {
        void *block = errno_block();
        errno = EDOM;
        free(block);
        free(NULL);
        CHECK(errno == EDOM);
    }
    CHECK(errno_at_start == 0);
    say_ok();
}
