// Allocates, then at once leaves with _exit, so no exit handler runs.
// exit: 3
// expect: allocations main;early_blocks = 5000
// expect: leaked main;early_blocks = 29650
// expect: leaked main;final_block = 599

#include <stdio.h>
#include <stdlib.h>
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
    early_blocks();
    say_ok();
    final_block();
    _exit(3);
}
