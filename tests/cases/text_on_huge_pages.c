// The program swaps its own code for an anonymous copy at the same address, as servers do to get
// huge pages for their text. Functions must keep their names afterwards, also after a later dlopen
// and in a forked child.
// build: -ldl
// exit: 0
// expect: leaked main;before_swap = 1000
// expect: leaked main;after_swap = 2000
// expect: leaked main;after_dlopen = 3000
// expect: leaked main;in_child = 4000

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "case.h"

extern char _init[], etext[];

FRAME void *before_swap(void) { return malloc(1000); }
FRAME void *after_swap(void) { return malloc(2000); }
FRAME void *after_dlopen(void) { return malloc(3000); }
FRAME void *in_child(void) { return malloc(4000); }

int main(void) {
    before_swap();
    char *start = (char *)((size_t)_init & -4096);
    size_t size = (etext - start + 4095) & -4096;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, start, size);
    if (mprotect(copy, size, PROT_READ | PROT_EXEC)) return 1;
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start) return 1;
    after_swap();
    if (!dlopen("libm.so.6", RTLD_NOW)) return 1;
    after_dlopen();
    if (fork() == 0) _exit(!in_child());
    wait(NULL);
    say_ok();
}
