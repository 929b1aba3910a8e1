/*
 * Holds 4 GiB, says so, and on a line of input works for the seconds in argv. Its work touches pages and
 * gives them back all the time, as a server's does. It prints the turns that it made.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define HELD (4L << 30)
enum { BUFFER = 256 << 10, WRITES = 20000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    char *held = mmap(NULL, HELD, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc != 2 || held == MAP_FAILED) return 2;
    madvise(held, HELD, MADV_NOHUGEPAGE);
    memset(held, 1, HELD);
    puts("ready");
    if (fflush(stdout) || getchar() == EOF) return 1;
    long turns = 0;
    for (double end = now() + strtod(argv[1], NULL); now() < end; turns++) {
        memset(held, 2, BUFFER);
        for (int i = 0; i < WRITES; i++) held[random() % BUFFER]++;
        madvise(held, BUFFER, MADV_DONTNEED);
    }
    printf("%ld\n", turns);
    return fflush(stdout) || getchar() != EOF;
}
