/* Keeps so many MB of small records. For each line of input it prints its longest pause since the last one.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* LeakSanitizer's, where that is linked in. */
int __lsan_do_recoverable_leak_check(void) __attribute__((weak)); /* NOLINT(bugprone-reserved-identifier) */

struct record {
    struct record *next;
    char *name;
    long numbers[7];
};

static struct record *buckets[4096];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    enum { BYTES_FOR_A_RECORD = 128 };
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) * 1000000 / BYTES_FOR_A_RECORD : 0; left > 0;
         left--) {
        struct record *record = calloc(1, sizeof *record), **bucket = &buckets[left % 4096];
        *record = (struct record){*bucket, strdup("a name of thirty-two characters."), {left}};
        *bucket = record;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    char line[16];
    for (double last = now(), longest = 0;;) {
        int is_asked = poll(&(struct pollfd){0, POLLIN, 0}, 1, 1) > 0;
        if (is_asked && !fgets(line, sizeof line, stdin)) return 0;
        if (is_asked && !strcmp(line, "peer\n") && __lsan_do_recoverable_leak_check)
            __lsan_do_recoverable_leak_check();
        if (now() - last > longest) longest = now() - last;
        last = now();
        if (is_asked) printf("%f\n", longest), longest = 0;
    }
}
