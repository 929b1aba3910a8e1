/* Keeps as many small blocks as its argument says. */
#include <stdlib.h>

static void *volatile kept;

int main(int argc, char **argv) {
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) kept = malloc(24);
    return 0;
}
