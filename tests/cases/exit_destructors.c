// Allocates and frees after main returns: in an atexit handler, in the program's
// destructor, and in the destructor and exit handler of a linked library.
// build: ./libexit_destructors.so
// plugin: libexit_destructors.so -DPLUGIN
// exit: 0
// expect: allocations main;program_state = 2
// expect: leaked main;program_state = 0
// expect: allocations main;library_open = 2
// expect: leaked main;library_open = 0
// expect: leaked atexit_farewell = 373
// expect: leaked program_farewell = 379
// expect: leaked library_farewell = 383
// expect: leaked library_last_word = 389

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

void library_open(void);

#ifdef PLUGIN
static void *state[2];

FRAME void library_open(void) {
    for (int i = 0; i < 2; i++) state[i] = need(malloc(367));
}

// Registered before main, so it runs after every destructor.
FRAME void library_last_word(int status, void *arg) {
    (void)status, (void)arg;
    free(state[1]);
    need(malloc(389));
    say_ok();
}

#ifdef __GLIBC__
__attribute__((constructor)) static void library_start(void) { CHECK(on_exit(library_last_word, NULL) == 0); }
#else
// musl has no on_exit, and runs destructors last.
__attribute__((destructor(101))) static void library_end(void) { library_last_word(0, NULL); }
#endif

__attribute__((destructor)) FRAME void library_farewell(void) {
    free(state[0]);
    need(malloc(383));
}
#else
static void *state[2];

FRAME void *program_state(void) { return need(malloc(359)); }

FRAME void atexit_farewell(void) {
    free(state[0]);
    need(malloc(373));
}

__attribute__((destructor)) FRAME void program_farewell(void) {
    free(state[1]);
    need(malloc(379));
}

int main(void) {
    for (int i = 0; i < 2; i++) state[i] = program_state();
    library_open();
    CHECK(atexit(atexit_farewell) == 0);
}
#endif
