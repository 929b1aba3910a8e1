/* A thread that is made to call a function goes on with every register, and with its system call. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/sys.h"
#include "runner/scan/inject.h"
#include "runner/scan/remote.h"
#include "tests/unit/suite.h"

enum { CALLS = 30, TIMEOUT_MS = 200 };

static struct shared { _Atomic int calls, rounds; } * shared;

static volatile double noise;

/* It uses the registers that a caller must save. */
static void called(uint64_t amount) {
    char text[200];
    snprintf(text, sizeof text, "%g %a %s", noise + 1.5, noise * 3, "text");
    shared->calls += (int)amount;
}

static __attribute__((noinline)) double half(double value) { return value / 2; }
static double (*volatile halve)(double) = half;

static bool compute(void) {
    double sum = 0, other = 0;
    for (int i = 0; i < 100000; i++) {
        sum += halve(i);
        other += i;
    }
    return sum * 2 == other && other == 4999950000;
}

static bool sleep_long_enough(int way) {
    gint64 began = g_get_monotonic_time();
    int events = epoll_create1(0);
    int outcome = way == 1   ? nanosleep(&(struct timespec){0, TIMEOUT_MS * 1000000L}, NULL)
                  : way == 2 ? poll(NULL, 0, TIMEOUT_MS)
                             : epoll_wait(events, &(struct epoll_event){0}, 1, TIMEOUT_MS);
#if defined(__aarch64__)
    /* The first argument is lost there if the call began just as the thread was being stopped. */
    if (way == 3 && outcome < 0 && errno == EINTR) return !close(events);
#endif
    close(events);
    return !outcome && g_get_monotonic_time() - began > TIMEOUT_MS * 900L;
}

/* The calls come far more often than the timeout is long, so one that started again would never end. */
START_TEST(the_thread_notices_nothing) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (!child) {
        while (_i ? sleep_long_enough(_i) : compute()) shared->rounds++;
        _exit(1);
    }
    while (!shared->rounds && remote_state((uint32_t)child) != 'Z') g_usleep(1000);
    for (int wanted = 1, last_round = shared->rounds + 2; wanted <= CALLS || shared->rounds < last_round;) {
        int outcome = inject_call((uint32_t)child, (uint64_t)called, 1);
        ck_assert_msg(!outcome || outcome == -EAGAIN, "%s", g_strerror(-outcome));
        while (!outcome && shared->calls < wanted) g_usleep(100);
        wanted += !outcome;
        g_usleep(2000);
    }
    kill(child, SIGKILL);
    int status;
    ck_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("inject");
    tcase_set_timeout(tests, 120);
    tcase_add_loop_test(tests, the_thread_notices_nothing, 0, 4);
    return run_suite("inject", tests);
}
