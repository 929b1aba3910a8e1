/* Leaks evenly for about a second. Usage: steady_leak STEPS BYTES_IN_EACH */
#include "../cases/case.h"

enum { BLOCK_BYTES = 10000, DURATION_US = 1000000 };

FRAME static void leak(void) { need(malloc(BLOCK_BYTES)); }

int main(int count, char **arguments) {
    CHECK(count == 3);
    long steps = strtol(arguments[1], NULL, 10), bytes = strtol(arguments[2], NULL, 10);
    for (long step = 0; step < steps; step++) {
        usleep(DURATION_US / steps / 2);
        for (long i = 0; i < bytes / BLOCK_BYTES; i++) leak();
        usleep(DURATION_US / steps / 2);
    }
}
