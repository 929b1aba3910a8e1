/* Makes every kind of record once. test_stored.py holds the figures, so a change here may only add to them.
 */
#include <memtrack.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define OWN_FRAME __attribute__((noinline)) static void

static void *volatile kept;

static inline __attribute__((always_inline)) void inlined(void) { kept = malloc(1000); }

OWN_FRAME leak(void) {
    for (int i = 0; i < 100; i++) inlined();
}

OWN_FRAME churn(void) {
    for (int i = 0; i < 50; i++) free(realloc(malloc(10), 20));
}

OWN_FRAME map_pages(void) {
    char *pages = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mprotect(pages, 1 << 20, PROT_READ | PROT_WRITE)) abort();
    munmap(mremap(pages, 1 << 20, 2 << 20, MREMAP_MAYMOVE), 3 << 19);
}

OWN_FRAME use_pool(void) {
    static char store[300];
    for (size_t i = 0; i < 3; i++) memtrack_pool_alloc(store + 100 * i, 100);
    memtrack_pool_free_range(store, 200);
}

OWN_FRAME in_child(void) { kept = malloc(333); }
OWN_FRAME in_region(void) { kept = malloc(444); }

static void *in_thread(void *unused) {
    pthread_setname_np(pthread_self(), "worker");
    kept = malloc(555);
    return unused;
}

/* Code that calls its second argument, with a frame record, and is named by a perf map. */
OWN_FRAME through_generated_code(void) {
#if defined(__aarch64__)
    static const uint32_t code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#else
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
#endif
    char path[64],
        *copy = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (!map || copy == MAP_FAILED) abort();
    memcpy(copy, code, sizeof code);
    __builtin___clear_cache(copy, copy + sizeof code);
    fprintf(map, "%lx %zx generated\n", (uint64_t)copy, sizeof code);
    fclose(map);
    kept = ((void *(*)(size_t, void *(*)(size_t)))copy)(666, malloc);
}

/* Enough events to fill some segments, and time for the collector to fold them. */
OWN_FRAME flood(void) {
    for (int i = 0; i < 100000; i++) free(malloc(7));
    sleep(1);
}

int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "flood")) flood();
    leak();
    churn();
    map_pages();
    use_pool();
    through_generated_code();
    memtrack_region_begin("phase");
    in_region();
    memtrack_region_end("phase");
    if (!fork()) {
        in_child();
        _exit(0);
    }
    wait(NULL);
    pthread_t thread;
    return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
}
