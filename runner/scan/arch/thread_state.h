/* The registers of a thread that ptrace has stopped. Each machine has a file here. */
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "base/capture.h"
#include "common/attachment.h"

/* What /proc showed of a thread just before it was stopped. */
struct sleep {
    long call; /* -1 if it was in no system call */
    uint64_t first_argument, pc;
};

struct thread_state {
    pid_t tid;
    struct user_regs_struct registers;
    struct sleep sleep;
};

struct code {
    const uint8_t *start, *end;
    size_t loader; /* the offset of a function that takes a struct attach_request */
};

/* The number of the system call that the stop has broken off, or -1. */
long thread_broken_call(const struct thread_state *state);
/* Whether that call would fail with EINTR. The others start again by themselves. */
bool thread_call_would_fail(const struct thread_state *state);
void thread_repeat_call(struct thread_state *state);
/* Of that call, from 1 on. */
uint64_t *thread_call_argument(struct thread_state *state, int index);

uint64_t thread_pc(const struct thread_state *state);
void thread_describe(const struct thread_state *state, struct captured_thread *out);

/*
 * Code that saves every register, calls a function with one argument, and goes on where the thread was. It
 * can lie anywhere. `thread_divert` makes the thread run it, given that the words of `frame` are then at
 * `*place`. It fails where the thread cannot be sent on from; `instruction` is the one at its pc. Above the
 * frame there is room for a struct attach_request.
 */
enum { DIVERSION_WORDS = 4 };
struct code thread_diversion(void);
bool thread_divert(struct thread_state *state, uint32_t instruction, uint64_t diversion, uint64_t function,
                   uint64_t argument, uint64_t frame[DIVERSION_WORDS], uint64_t *place);

/* For the machine's file, whose assembly defines these labels. */
#define SHARE_DIVERSION_LABELS \
    __asm__(".irp name, start, loader, end\n .globl diversion_\\name\n .hidden diversion_\\name\n .endr")

/* A word without the bits that the machine ignores in an address. */
static inline uint64_t plain_pointer(uint64_t word) {
#if defined(__aarch64__)
    return word & ((UINT64_C(1) << 48) - 1);
#else
    return word;
#endif
}
