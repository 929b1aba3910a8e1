/* Allocates 40 MB in each of three ways. On musl, the last two call malloc in turn. */
#include "../../cases/case.h"

enum { SIZE = 400, COUNT = 100000 };

FRAME void plain(void) { free(need(malloc(SIZE))); }
FRAME void zeroed(void) { free(need(calloc(1, SIZE))); }
FRAME void aligned(void) { free(need(aligned_alloc(16, SIZE))); }

int main(void) {
    for (int i = 0; i < COUNT; i++) plain(), zeroed(), aligned();
}
