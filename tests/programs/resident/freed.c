/* Frees 40 MB below a block that stays, so that glibc cannot give them back. */
#include <stdlib.h>
#include <string.h>

enum { COUNT = 400, BYTES = 100000 };
static void *volatile blocks[COUNT + 1];

__attribute__((noinline)) static void remember(void) { blocks[COUNT] = memset(malloc(BYTES), 1, BYTES); }

int main(void) {
    for (int i = 0; i < COUNT; i++) blocks[i] = memset(malloc(BYTES), 1, BYTES);
    remember();
    for (int i = 0; i < COUNT; i++) free(blocks[i]);
    return 0;
}
