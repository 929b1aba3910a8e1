/* A library that passes the allocator's calls on, as a tracer does. */
#include <dlfcn.h>
#include <stdlib.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

void *malloc(size_t size) { return NEXT(malloc)(size); }
void *calloc(size_t count, size_t size) { return NEXT(calloc)(count, size); }
void *realloc(void *block, size_t size) { return NEXT(realloc)(block, size); }
void free(void *block) { NEXT(free)(block); }
