/*
 * Runs as root on a kernel of its own. As an ordinary user under Yama, it records itself twice and scans each
 * with `memtrack snapshot`: into `allowed` with MEMTRACK_RETAINERS, and into `forbidden` without.
 * Then it tries to attach.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FRAME static __attribute__((noinline))

static void *volatile table;

OWN_FRAME void keep(void) { table = malloc(100000); }

OWN_FRAME void lose(void) {
    void *volatile blocks[100];
    for (int i = 0; i < 100; i++) blocks[i] = malloc(50);
    (void)blocks;
}

static void set_scope(const char *scope) {
    FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "w");
    if (!file || fputs(scope, file) < 0 || fclose(file)) exit(1);
}

#define RECORD(folder, retainers)                                                                        \
    "(until test -e " folder ".ready; do sleep 0.1; done; /memtrack/memtrack snapshot " folder           \
    " --no-report >&2; echo snapshot $? >&2) | MEMTRACK_OUTPUT=" folder " MEMTRACK_RETAINERS=" retainers \
    " LD_PRELOAD=/memtrack/libmemtrack.so ./yama " folder ".ready;"

#define ATTACH "sleep 60 & /memtrack/memtrack attach $! >&2; echo attach $? >&2; kill $!"

int main(int argc, char **argv) {
    if (argc == 2) {
        keep();
        lose();
        fclose(fopen(argv[1], "w"));
        return getchar() != EOF;
    }
    set_scope("1");
    chmod(".", 0777);
    if (!fork()) {
        if (setgid(1000) || setuid(1000)) _exit(1);
        execve("/bin/sh",
               (char *[]){"sh", "-c", RECORD("allowed", "1") RECORD("forbidden", "0") ATTACH, NULL},
               (char *[]){"PATH=/bin", NULL});
    }
    wait(NULL);
    set_scope("0");
    return 0;
}
