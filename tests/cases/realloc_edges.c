// Uses realloc with a null pointer, a zero size, an impossible size, and sizes that
// keep the block in place or move it.
// exit: 0
// expect: leaked main;from_null = 421
// expect: allocations main;source_block = 6
// expect: leaked main;source_block = 1000
// expect: allocations main;to_zero = 0
// expect: allocations main;too_large = 0
// expect: allocations main;same_size = 1
// expect: leaked main;same_size = 1000
// expect: leaked main;shrink = 431
// expect: allocated main;grow = 3000000
// expect: leaked main;grow = 2000000
// expect: allocations main;grow_array = 1
// expect: leaked main;grow_array = 4330

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "case.h"

static volatile size_t impossible = PTRDIFF_MAX / 2;

FRAME char *source_block(void) { return memset(need(malloc(1000)), 'k', 1000); }
FRAME char *from_null(void) { return realloc(NULL, 421); }
FRAME char *to_zero(char *block) { return realloc(block, 0); }
FRAME char *too_large(char *block) { return realloc(block, impossible); }
FRAME char *same_size(char *block) { return realloc(block, 1000); }
FRAME char *shrink(char *block) { return realloc(block, 431); }
FRAME char *grow(char *block, size_t size) { return need(realloc(block, size)); }
FRAME char *grow_array(char *block) { return reallocarray(block, 433, 10); }

int main(void) {
    need(from_null());
#ifdef __GLIBC__
    CHECK(to_zero(source_block()) == NULL);
#else
    free(need(to_zero(source_block())));
#endif
    char *kept = source_block();
    errno = 0;
    CHECK(too_large(kept) == NULL && errno == ENOMEM && kept[999] == 'k');
    CHECK(same_size(source_block())[999] == 'k');
    CHECK(shrink(source_block())[430] == 'k');
    CHECK(grow(grow(source_block(), 1000000), 2000000)[999] == 'k');
    CHECK(grow_array(source_block())[999] == 'k');
    say_ok();
}
