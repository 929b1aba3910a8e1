/* Has `memtrack attach` record it twice while it sleeps and allocates, into the folder `recorded`. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

static __attribute__((noinline)) void keep(void) { kept = malloc(1000); }

int main(int argc, char **argv) {
    /* It is started under the library. */
    if (argc == 1) execve(argv[0], (char *[]){argv[0], "alone", NULL}, (char *[]){NULL});
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    for (int round = 0, status; round < 2; round++) {
        if (!fork())
            execve("/memtrack/memtrack",
                   (char *[]){"memtrack", "attach", pid, "--duration=500ms", "--no-report", "-o", "recorded",
                              NULL},
                   (char *[]){NULL});
        for (; !waitpid(-1, &status, WNOHANG); keep())
            if (usleep(5000)) return 1;
        if (status) return 2;
    }
    return 0;
}
