// Maps anonymous memory and gives parts of it back: the ends, a hole, two mappings in
// one call, and a part replaced with MAP_FIXED. A file mapping is not an allocation,
// and a reservation counts only where mprotect makes it readable and writable.
// exit: 0
// expect: allocations main;trimmed_region = 1
// expect: allocated main;trimmed_region = 1048576
// expect: leaked main;trimmed_region = 720896
// expect: allocated main;reserved_region = 0
// expect: allocated main;commit_pages = 131072
// expect: leaked main;commit_pages = 65536
// expect: leaked main;fixed_region = 131072
// expect: allocated main;neighbour_regions = 524288
// expect: leaked main;neighbour_regions = 0
// expect: allocations main;file_region = 0

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "case.h"

enum { UNIT = 65536 };

static char *map_units(char *address, int units, int protection) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0);
    char *region = mmap(address, (size_t)units * UNIT, protection, flags, -1, 0);
    CHECK(region != MAP_FAILED);
    return region;
}

FRAME char *trimmed_region(void) { return map_units(NULL, 16, PROT_READ | PROT_WRITE); }
FRAME char *reserved_region(void) { return map_units(NULL, 8, PROT_NONE); }
FRAME char *fixed_region(char *address) { return map_units(address, 2, PROT_READ | PROT_WRITE); }

FRAME void commit_pages(char *address) {
    CHECK(mprotect(address, 2 * UNIT, PROT_READ | PROT_WRITE) == 0);
    CHECK(mprotect(address + UNIT, UNIT, PROT_NONE) == 0);
}

FRAME char *neighbour_regions(void) {
    char *region = map_units(NULL, 6, PROT_READ | PROT_WRITE);
    map_units(region + 4 * UNIT, 2, PROT_READ | PROT_WRITE);
    return region;
}

FRAME void file_region(void) {
    int fd = open("/proc/self/exe", O_RDONLY);
    CHECK(fd >= 0 && mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0) != MAP_FAILED && close(fd) == 0);
}

int main(void) {
    char *region = trimmed_region();
    CHECK(munmap(region, UNIT) == 0);
    CHECK(munmap(region + 14 * UNIT, 2 * UNIT) == 0);
    CHECK(munmap(region + 6 * UNIT, 2 * UNIT - 1) == 0);  // the kernel rounds the length up
    CHECK(munmap(region + UNIT + 1, UNIT) == -1 && errno == EINVAL);
    region[UNIT] = region[8 * UNIT] = 1;

    char *reserved = reserved_region();
    fixed_region(reserved + 3 * UNIT)[0] = 1;
    commit_pages(reserved + 6 * UNIT);
    CHECK(munmap(neighbour_regions(), 6 * UNIT) == 0);
    file_region();
    say_ok();
}
