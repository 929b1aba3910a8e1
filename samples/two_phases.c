/*
 * Two phases take turns to allocate under the same 100 KiB of stack. Their stacks differ only at the far end,
 * so a profiler that looks only near the top gives one phase's bytes to the other.
 */
#include <stdio.h>
#include <stdlib.h>

enum { DEPTH = 100, FRAME_BYTES = 1024 };

static size_t block_bytes;
static void *volatile last_block;

static void descend(int depth) {
    volatile char frame[FRAME_BYTES] = {0};
    if (depth > 1)
        descend(depth - 1);
    else
        last_block = malloc(block_bytes);
    (void)frame[0];
}

static void load_phase(void) {
    block_bytes = 1000;
    descend(DEPTH);
}

static void save_phase(void) {
    block_bytes = 3000;
    descend(DEPTH);
}

int main(void) {
    for (int i = 0; i < 10; i++) {
        load_phase();
        save_phase();
    }
    puts("finished both phases");
}
