// Memory with no file on disk is mapped memory. Each part of it counts once, however many mappings and
// processes share it, and for as long as one of them can write it.
// build: -lrt
// exit: 0
// expect: leaked main;anonymous_shared = 1048576
// expect: leaked main;segment_kept = 1048576
// expect: allocated main;segment_detached = 1048576
// expect: leaked main;segment_detached = 0
// expect: leaked main;memfd_first_half = 1048576
// expect: leaked main;memfd_whole = 1048576
// expect: allocated main;memfd_again = 0
// expect: leaked main;named_in_parent = 1048576
// expect: allocated main;named_in_child = 0
// expect: leaked main;dev_zero = 1048576
// expect: leaked main;write_only = 1048576
// expect on glibc: allocated main;moved_break = 3000
// expect on glibc: leaked main;moved_break = 2500
// expect: allocated main;file_on_disk = 0
// expect: allocated main;grown = 3145728
// expect: leaked main;grown = 2097152

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include "case.h"

enum { SIZE = 1 << 20, RW = PROT_READ | PROT_WRITE };

#define MAP(...) mapped(mmap(NULL, __VA_ARGS__, 0))

static void *mapped(void *address) {
    CHECK(address != MAP_FAILED);
    return address;
}

static int sized(int fd) {
    CHECK(!ftruncate(fd, 2L * SIZE));
    return fd;
}

static void *attach(void) {
    int id = shmget(IPC_PRIVATE, SIZE, 0600);
    void *start = mapped(shmat(id, NULL, 0));
    shmctl(id, IPC_RMID, NULL);
    return start;
}

FRAME static void anonymous_shared(void) { MAP(SIZE, RW, MAP_SHARED | MAP_ANONYMOUS, -1); }
FRAME static void segment_kept(void) { attach(); }
FRAME static void segment_detached(void) { CHECK(!shmdt(attach())); }
FRAME static void *memfd_first_half(int fd) { return MAP(SIZE, RW, MAP_SHARED, fd); }
FRAME static void memfd_whole(int fd) { MAP(2L * SIZE, RW, MAP_SHARED, fd); }
FRAME static void memfd_again(int fd) { MAP(2L * SIZE, RW, MAP_SHARED, fd); }
FRAME static void named_in_parent(const char *name) {
    MAP(SIZE, RW, MAP_SHARED, sized(shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600)));
}
FRAME static void named_in_child(const char *name) { MAP(SIZE, RW, MAP_SHARED, shm_open(name, O_RDWR, 0)); }
FRAME static void dev_zero(void) { MAP(SIZE, RW, MAP_PRIVATE, open("/dev/zero", O_RDWR)); }
FRAME static void write_only(void) { MAP(SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1); }
FRAME static void file_on_disk(void) {
    MAP(SIZE, RW, MAP_SHARED, sized(open("file", O_RDWR | O_CREAT, 0600)));
}

FRAME static void moved_break(void) {
#ifdef __GLIBC__  // musl lets no program move it
    char *start = mapped(sbrk(1000));
    CHECK(!brk(start + 3000));
    mapped(sbrk(-500));
#endif
}

FRAME static void grown(void) {
    void *start = MAP(SIZE, RW, MAP_SHARED, sized(memfd_create("grown", 0)));
    mapped(mremap(start, SIZE, 2L * SIZE, MREMAP_MAYMOVE));
}

int main(void) {
    anonymous_shared();
    segment_kept();
    segment_detached();

    int fd = sized(memfd_create("pool", 0));
    void *half = memfd_first_half(fd);
    memfd_whole(fd);
    memfd_again(fd);
    CHECK(!munmap(half, SIZE));

    char name[32];
    snprintf(name, sizeof name, "/memtrack-test-%d", getpid());
    named_in_parent(name);
    if (!fork()) {
        named_in_child(name);
        _exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && !status);
    shm_unlink(name);

    dev_zero();
    write_only();
    moved_break();
    file_on_disk();
    grown();
    say_ok();
}
