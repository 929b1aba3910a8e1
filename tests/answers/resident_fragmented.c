// One small block on each page stays alive, so 1.6 MB of live heap holds 200 MB.
// list: top_sites
// view: --metric resident --at end
// bytes: 200000000
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COUNT = 50000 };
static void *keys[COUNT], *bodies[COUNT];

int main(void) {
    for (int i = 0; i < COUNT; i++) {
        bodies[i] = memset(malloc(4000), 1, 4000);
        keys[i] = memset(malloc(32), 1, 32);  // ANSWER
    }
    for (int i = 0; i < COUNT; i++) free(bodies[i]);
    return usleep(500000);
}
