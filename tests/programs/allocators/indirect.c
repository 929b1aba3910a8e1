/*
 * Reaches an allocator's function by every road but a plain call. ALLOCATE names it. With LIBRARY defined
 * this is a library that allocates in its constructor.
 */
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>

#ifndef ALLOCATE
#define ALLOCATE mallocx
#endif
#define QUOTED(name) #name
#define NAME_OF(name) QUOTED(name)

typedef void *allocate(size_t size, int flags);
allocate ALLOCATE;
static void *volatile sink;

#ifdef LIBRARY
__attribute__((constructor)) static void LIBRARY(void) { sink = ALLOCATE(1000, 0); }
#else
static allocate *volatile pointer = ALLOCATE;

static void by_pointer(void) { sink = pointer(2000, 0); }
static void by_dlsym(void) { sink = ((allocate *)dlsym(RTLD_DEFAULT, NAME_OF(ALLOCATE)))(3000, 0); }

int main(void) {
    by_pointer();
    by_dlsym();
    puts(pointer == (allocate *)dlsym(RTLD_DEFAULT, NAME_OF(ALLOCATE)) ? "equal" : "different");
    return !dlopen("./plugin.so", RTLD_NOW);
}
#endif
