// Allocates under three tall stacks: 40 frames of 8 KiB, 2000 small frames, and a
// single frame of 1 MiB.
// exit: 0
// expect: leaked wide_step;bottom_block = 4990
// expect: leaked main;wide_phase;wide_step;bottom_block = 4990
// expect: leaked narrow_step;bottom_block = 5030
// expect: leaked main;narrow_phase;narrow_step;bottom_block = 5030
// expect: leaked main;huge_frame;bottom_block = 5090

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

FRAME void bottom_block(size_t size) {
    for (int i = 0; i < 10; i++) need(malloc(size));
}

FRAME void wide_step(int depth) {
    volatile char scratch[8192];
    scratch[0] = 1;
    if (depth > 1)
        wide_step(depth - 1);
    else
        bottom_block(499);
    CHECK(scratch[0] == 1);
}

FRAME void narrow_step(int depth) {
    volatile char scratch[48];
    scratch[0] = 1;
    if (depth > 1)
        narrow_step(depth - 1);
    else
        bottom_block(503);
    CHECK(scratch[0] == 1);
}

FRAME void huge_frame(void) {
    volatile char scratch[1 << 20];
    scratch[0] = 1;
    bottom_block(509);
    CHECK(scratch[0] == 1);
}

FRAME void wide_phase(void) { wide_step(40); }
FRAME void narrow_phase(void) { narrow_step(2000); }

int main(void) {
    wide_phase();
    narrow_phase();
    huge_frame();
    say_ok();
}
