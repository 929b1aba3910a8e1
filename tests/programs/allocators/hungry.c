/* Keeps 40 MB in small blocks. ALLOCATE names the function, and RESIZE adds a reallocarray. */
#include <stdlib.h>

#ifndef ALLOCATE
#define ALLOCATE malloc
#endif

void *ALLOCATE(size_t size);
static void *volatile sink;

void eat(void) {
    for (int i = 0; i < 40000; i++) sink = ALLOCATE(1000);
}

int main(void) {
    eat();
#ifdef RESIZE
    sink = reallocarray(sink, 10, 1000);
#endif
    return 0;
}
