/* Allocates through libc's own functions, in a thread, and in functions that libc calls back. */
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "../../cases/case.h"

FRAME void copy_text(void) { need(strdup("eleven long")); }

FRAME void format_text(void) {
    char *text;
    CHECK(asprintf(&text, "%0*d", 99, 7) == 99 && text[98] == '7');
}

FRAME void read_line(FILE *stream) {
    char *line = NULL;
    size_t room = 0;
    CHECK(getline(&line, &room, stream) > 0);
}

FRAME FILE *open_stream(void) { return need(fopen("/proc/self/status", "r")); }
FRAME void open_folder(void) { need(opendir("/")); }

FRAME int compare(const void *a, const void *b) {
    need(malloc(501));
    return *(const int *)a - *(const int *)b;
}

FRAME void sort(void) { qsort((int[]){2, 1}, 2, sizeof(int), compare); }
FRAME void run_once(void) { need(malloc(503)); }

FRAME void on_signal(int number) { need(malloc(500 + (size_t)number)); }

FRAME void *in_thread(void *unused) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    need(malloc(502));
    pthread_once(&once, run_once);
    return unused;
}

int main(void) {
    copy_text();
    format_text();
    read_line(open_stream());
    open_folder();
    sort();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, in_thread, NULL) && !pthread_join(thread, NULL));
    say_ok();
}
