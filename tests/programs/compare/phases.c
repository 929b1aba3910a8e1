/* Rests, grows by as many MB as its argument says, and prints how long ago the middle of the rest was. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MB = 1000000, REST_US = 300000 };

static void *volatile kept;

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

__attribute__((noipa)) static void serve(size_t entries, size_t sessions) {
    if (entries) kept = malloc(entries * MB); /* GROWS */
    if (sessions) kept = malloc(sessions * MB);
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IONBF, 0);
    kept = malloc(100UL * MB);
    free(kept);
    serve(10, 20);
    usleep(REST_US);
    double middle = seconds();
    usleep(REST_US);
    serve(argc > 1 ? strtoul(argv[1], NULL, 10) : 0, 0);
    printf("%.3f\n", seconds() - middle);
    return 0;
}
