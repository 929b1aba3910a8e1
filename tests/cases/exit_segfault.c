// Allocates, then at once writes to a read-only page.
// exit: SIGSEGV
// expect: allocations main;early_blocks = 5000
// expect: leaked main;early_blocks = 29650
// expect: leaked main;final_block = 599

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "case.h"

FRAME void early_blocks(void) {
    for (int i = 0; i < 5000; i++) {
        void *block = need(malloc(593));
        if (i % 100) free(block);
    }
}

FRAME void final_block(void) { need(malloc(599)); }

int main(void) {
    volatile char *read_only = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(read_only != MAP_FAILED);
    early_blocks();
    say_ok();
    final_block();
    *read_only = 1;
}
