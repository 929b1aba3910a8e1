/*
 * Allocates through sixteen stacks that have the same depth and the same innermost frame, in a random order.
 * Half of them have a frame whose size is known only by its frame pointer. Prints each stack and how often it
 * came.
 */
#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROOM = 256, TURNS = 1000000 };

#define FRAME __attribute__((noinline)) static void

FRAME leaf(void) { free(malloc(1)); }

/* The two rooms add up to the same, so each frame's old return addresses lie in the other's. */
FRAME inner(int room) {
    *(volatile char *)alloca(ROOM - room) = 0;
    leaf();
}

FRAME near(int choice) { (void)choice, inner(ROOM / 2); }

FRAME far(int choice) {
    int room = 16 + choice % 8 * 16;
    *(volatile char *)alloca(room) = 0;
    inner(room);
}

#define FORK(name, zero, one, bit) \
    FRAME name(int choice) { (choice >> (bit)&1 ? (one) : (zero))(choice); }
FORK(c0, near, far, 6)
FORK(c1, near, far, 6)
FORK(b0, c0, c1, 5)
FORK(b1, c0, c1, 5)
FORK(a0, b0, b1, 4)
FORK(a1, b0, b1, 4)

int main(void) {
    long counts[16] = {0};
    for (int turn = 0; turn < TURNS; turn++) {
        int choice = (int)(random() % 128);
        (choice & 8 ? a1 : a0)(choice);
        counts[choice / 8]++;
    }
    for (int i = 0; i < 16; i++)
        printf("main;a%d;b%d;c%d;%s;inner;leaf %ld\n", i & 1, i >> 1 & 1, i >> 2 & 1, i & 8 ? "far" : "near",
               counts[i]);
    return 0;
}
