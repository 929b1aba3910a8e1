/* Allocates known amounts from a few sites. `deep` does so under 64 KiB of stack. */
#include <stdlib.h>

#define FRAME __attribute__((noinline))

enum { ROUNDS = 400000 };

FRAME static void small_blocks(void) {
    for (int i = 0; i < 10; i++) free(malloc(100));
}

FRAME static void kept_blocks(void) {
    void *volatile block = malloc(10);
    block = realloc(block, 600);
}

FRAME static void large_block(void) { free(malloc(10 << 20)); }

FRAME static void deep(int depth) {
    volatile char padding[4096];
    padding[0] = 0;
    if (depth)
        deep(depth - 1);
    else
        free(malloc(7 + padding[0]));
}

int main(void) {
    for (int i = 0; i < ROUNDS; i++) {
        small_blocks();
        kept_blocks();
        if (i % 10000 == 0) large_block();
    }
    deep(16);
}
