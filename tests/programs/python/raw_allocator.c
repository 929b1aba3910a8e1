/* A Python whose raw domain takes from a reservation, as that of the free-threaded 3.15 does. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

static char *_Atomic next;

static void *take(void *context, size_t size) {
    (void)context;
    size_t *header = (size_t *)atomic_fetch_add(&next, (size + 31) / 16 * 16);
    *header = size;
    return header + 2;
}

static void *take_zeroed(void *context, size_t count, size_t size) { return take(context, count * size); }

static void *resize(void *context, void *old, size_t size) {
    size_t had = old ? ((size_t *)old)[-2] : 0;
    void *block = take(context, size);
    return had ? memcpy(block, old, had < size ? had : size) : block;
}

static void give_back(void *context, void *block) { (void)context, (void)block; }

int main(int argc, char **argv) {
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    next = mmap(NULL, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    void *allocator[] = {NULL, take, take_zeroed, resize, give_back};
    ((void (*)(int, void *))dlsym(library, "PyMem_SetAllocator"))(0, allocator);
    ((void (*)(void))dlsym(library, "Py_Initialize"))();
    return ((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(argv[argc - 1]);
}
