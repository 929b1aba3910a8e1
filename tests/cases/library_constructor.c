// Allocates before main, in the constructor of a linked library and in its own.
// main then grows one of the library's blocks and frees another.
// build: ./libearly.so
// plugin: libearly.so -DPLUGIN
// exit: 0
// expect: allocations library_start;library_table = 100
// expect: leaked library_start;library_table = 38906
// expect: leaked program_start = 401
// expect: leaked main;grow_table = 5003

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

char *library_entry(int index);

#ifdef PLUGIN
static char *table[100];

FRAME void library_table(void) {
    for (int i = 0; i < 100; i++) {
        table[i] = need(calloc(1, 397));
        table[i][396] = (char)i;
    }
}

__attribute__((constructor)) FRAME void library_start(void) { library_table(); }

char *library_entry(int index) { return table[index]; }
#else
__attribute__((constructor)) FRAME void program_start(void) { need(malloc(401)); }

FRAME char *grow_table(char *block) { return need(realloc(block, 5003)); }

int main(void) {
    char *grown = grow_table(library_entry(1));
    CHECK(grown[0] == 0 && grown[396] == 1);
    free(library_entry(2));
    say_ok();
}
#endif
