// jemalloc is linked in statically. The second function reuses the pages that the first one freed.
// flags: -l:libjemalloc.a -lm -pthread
// list: top_sites
// view: --metric leaked
// bytes: 50000000
#include <stdlib.h>
#include <string.h>

enum { COUNT = 50000 };
static void *blocks[COUNT];

__attribute__((noinline)) static void warm_up(void) {
    for (int i = 0; i < COUNT; i++) blocks[i] = memset(malloc(1000), 1, 1000);
    for (int i = 0; i < COUNT; i++) free(blocks[i]);
}

__attribute__((noinline)) static void fill(void) {
    for (int i = 0; i < COUNT; i++) blocks[i] = memset(malloc(1000), 1, 1000);  // ANSWER
}

int main(void) {
    warm_up();
    fill();
    return 0;
}
