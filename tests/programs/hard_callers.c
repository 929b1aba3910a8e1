/* Allocates from places that are hard on a hook. The argument picks one; it prints a count of its calls. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

enum { PAGE = 4096, SIGNALS = 300, BLOCKS = 50000 };

static atomic_long calls;
static sigjmp_buf escape;

FRAME static void counted_block(void) {
    free(malloc(100));
    calls++;
}

static void *map_page(void) {
    return mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

FRAME static void counted_page(int signal_number) {
    (void)signal_number;
    munmap(map_page(), PAGE);
    calls++;
}

static void every_100_us(void (*handler)(int)) {
    signal(SIGALRM, handler ? handler : SIG_IGN);
    struct timeval period = {0, handler ? 100 : 0};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static void interrupted(void) {
    every_100_us(counted_page);
    while (calls < SIGNALS) free(malloc(50));
    every_100_us(NULL);
}

static void jump_out(int signal_number) { siglongjmp(escape, signal_number); }

static void abandoned(void) {
    static volatile int jumps;
    counted_block();
    if (sigsetjmp(escape, 1) == 0) every_100_us(jump_out);
    if (jumps++ < SIGNALS)
        for (;;) munmap(map_page(), PAGE);
    every_100_us(NULL);
    for (int i = 0; i < BLOCKS; i++) counted_block();
}

static void *allocate_many(void *unused) {
    for (int i = 0; i < BLOCKS; i++) counted_block();
    return unused;
}

/* No hook may be a cancellation point, not even when it drains a ring. */
static void *allocate_while_cancelled(void *unused) {
    pthread_cancel(pthread_self());
    allocate_many(unused);
    pthread_testcancel();
    abort();
}

static void in_thread(void *(*function)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    pthread_join(thread, NULL);
}

static int holding_loader_lock(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)info, (void)size, (void)unused;
    flockfile(stderr);
    in_thread(allocate_many);
    funlockfile(stderr);
    return 1;
}

static void keeps_dlerror(void) {
    if (dlopen("no-such-library.so", RTLD_NOW)) abort();
    in_thread(allocate_many);
    counted_block();
    const char *message = dlerror();
    if (!message || !strstr(message, "no-such-library.so") || dlerror()) abort();
}

static void with_text_on_the_stack(void) {
    volatile char text[512];
    for (size_t i = 0; i < sizeof text; i++) text[i] = (char)("gsrh-rh-z-hvxivg"[i % 16] - ' ');
    allocate_many(NULL);
    if (text[0] != 'G') abort();
}

int main(int argc, char **argv) {
    const char *which = argc > 1 ? argv[1] : "";
    if (!strcmp(which, "interrupted")) interrupted();
    if (!strcmp(which, "abandoned")) abandoned();
    if (!strcmp(which, "cancelled")) in_thread(allocate_while_cancelled);
    if (!strcmp(which, "loader_lock")) dl_iterate_phdr(holding_loader_lock, NULL);
    if (!strcmp(which, "dlerror")) keeps_dlerror();
    if (!strcmp(which, "text")) with_text_on_the_stack();
    printf("%ld\n", calls);
}
