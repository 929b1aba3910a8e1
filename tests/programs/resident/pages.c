/* Holds memory in each way that the kernel treats differently, and exits. Each function's comment gives its
 * MiB in RAM. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MIB (1L << 20)
#define STEP __attribute__((noinline)) static

static char *volatile kept;

/* A macro, so that its user is the site. */
#define map(size, flags)                                                                        \
    ({                                                                                          \
        char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, (flags) | MAP_ANONYMOUS, -1, 0); \
        madvise(pages, size, MADV_NOHUGEPAGE);                                                  \
        pages;                                                                                  \
    })

STEP void untouched(void) { kept = map(64 * MIB, MAP_PRIVATE); } /* 0 */

STEP void only_read(void) { /* 0 */
    kept = map(64 * MIB, MAP_PRIVATE);
    if (memchr(kept, 1, 64 * MIB)) abort();
}

STEP void half_touched(void) { kept = memset(map(32 * MIB, MAP_PRIVATE), 1, 16 * MIB); } /* 16 */

STEP void given_back(void) { /* 3 */
    kept = memset(map(8 * MIB, MAP_PRIVATE), 1, 8 * MIB);
    madvise(kept, 5 * MIB, MADV_DONTNEED);
}

STEP void huge(void) { /* 8 */
    kept = map(10 * MIB, MAP_PRIVATE);
    kept += -(long)kept & (2 * MIB - 1);
    madvise(kept, 8 * MIB, MADV_HUGEPAGE);
    memset(kept, 1, 8 * MIB);
}

STEP char *shared(void) { return memset(map(12 * MIB, MAP_SHARED), 1, 12 * MIB); } /* 12 */

STEP void inherited(void) { kept = memset(map(6 * MIB, MAP_PRIVATE), 1, 6 * MIB); } /* 6 */

/* Each of the two children writes to half of it. */
STEP char *copied(void) { return memset(malloc(10 * MIB), 1, 10 * MIB); } /* 20 */

STEP void small_blocks(void) { /* 4 */
    for (int i = 0; i < 4096; i++) kept = memset(malloc(1008), 1, 1008);
}

int main(void) {
    untouched(), only_read(), half_touched(), given_back(), huge(), inherited(), small_blocks();
    memset((void *)syscall(SYS_mmap, 0, 2 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
           1, 2 * MIB);
    char *common = shared(), *block = copied(), byte = 0;
    int ready[2], done[2];
    if (pipe(ready) || pipe(done)) return 1;
    for (int i = 0; i < 2; i++) {
        if (fork()) continue;
        close(done[1]);
        if (memchr(common, 0, 12 * MIB)) abort();
        memset(block, 2, 5 * MIB);
        _exit(write(ready[1], &byte, 1) + read(done[0], &byte, 1) != 1);
    }
    return read(ready[0], &byte, 1) + read(ready[0], &byte, 1) != 2;
}
