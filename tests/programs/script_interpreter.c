/*
 * Runs a script from test_model.py. Each step belongs to an actor, which is one thread of one process, and
 * the steps run one at a time. Its only allocation of its own is the one that libc makes for each thread.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../cases/case.h"

enum { ACTORS = 64, SLOTS = 64, STACK_BYTES = 512 << 10, HANG_SECONDS = 300 };
enum operation { MALLOC, CALLOC, REALLOC, FREE, THREAD, JOIN, FORK, EXIT, EXIT_NOW, DIE, KILL, REAP };

struct step {
    uint32_t actor, operation;
    uint32_t target; /* a slot, or another actor */
    uint32_t site, size;
};

/* A shared file mapping, which is not counted. */
static struct {
    _Atomic uint32_t turn;
    uint32_t count;
    struct step steps[];
} * script;

static void *slots[SLOTS];
static pthread_t threads[ACTORS];
static pid_t children[ACTORS];
/* libc would keep stacks of its own for reuse, together with their allocations. */
static _Alignas(64) char stacks[ACTORS][STACK_BYTES];

#define SITE(name)                                                         \
    FRAME static void *name(const struct step *step) {                     \
        if (step->operation == MALLOC) return need(malloc(step->size));    \
        if (step->operation == CALLOC) return need(calloc(step->size, 1)); \
        return realloc(slots[step->target], step->size);                   \
    }
SITE(site_0)
SITE(site_1)
SITE(site_2)
SITE(site_3)

static void await_turn(uint32_t wanted) {
    for (uint32_t turn; (turn = script->turn) != wanted;) {
        struct timespec patience = {HANG_SECONDS, 0};
        CHECK(!syscall(SYS_futex, &script->turn, FUTEX_WAIT, turn, &patience) || script->turn != turn);
    }
}

static void pass_turn(void) {
    script->turn++;
    syscall(SYS_futex, &script->turn, FUTEX_WAKE, INT_MAX);
}

static void *act(void *actor);

FRAME static void new_thread(uintptr_t actor) {
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstack(&attributes, stacks[actor], STACK_BYTES));
    CHECK(!pthread_create(&threads[actor], &attributes, act, (void *)actor));
}

static void perform(const struct step *step) {
    static void *(*const sites[])(const struct step *) = {site_0, site_1, site_2, site_3};
    switch (step->operation) {
    case FREE:
        free(slots[step->target]);
        slots[step->target] = NULL;
        break;
    case THREAD:
        new_thread(step->target);
        break;
    case JOIN:
        CHECK(!pthread_join(threads[step->target], NULL));
        break;
    case EXIT:
        pass_turn();
        exit(0);
    case EXIT_NOW:
        pass_turn();
        _exit(0);
    case DIE:
        pass_turn();
        raise(SIGKILL);
        break;
    case KILL:
        CHECK(!kill(children[step->target], SIGKILL));
        break;
    case REAP:
        CHECK(waitpid(children[step->target], NULL, 0) > 0);
        break;
    default:
        slots[step->target] = sites[step->site](step);
    }
}

static void *act(void *actor) {
    uintptr_t self = (uintptr_t)actor;
    bool leads_process = self == 0;
    for (uint32_t i = 0; i < script->count; i++) {
        const struct step *step = &script->steps[i];
        if (step->actor != self) continue;
        await_turn(i);
        if (step->operation != FORK) {
            perform(step);
        } else if (!(children[step->target] = fork())) {
            self = step->target;
            leads_process = true;
            continue;
        }
        CHECK(step->operation != FORK || children[step->target] > 0);
        pass_turn();
    }
    /* The script decides when a process ends. */
    if (leads_process) await_turn(UINT32_MAX);
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    int file = open(argv[1], O_RDWR);
    CHECK(file >= 0);
    script = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(script != MAP_FAILED);
    act(NULL);
}
