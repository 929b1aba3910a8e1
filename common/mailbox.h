/*
 * How a recorded thread asks the collector something, in shared memory. A question is one word in a slot, and
 * its answer takes its place, so neither side can leave anything half done when it is killed. Nothing here
 * needs a system call, though both sides are quicker with futex.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum question_kind {
    ASK_FILTERS = 1, /* how many seccomp filters does this thread have? */
    ASK_TO_FINISH,   /* this process is ending: answer when the folder is final, or at once if others run */
    ASK_TO_SAMPLE,   /* answer when the resident pages have been sampled, and written */
    ASK_TO_SCAN,     /* answer when this process has been scanned: 0, unless the scanner failed */
};

#define ANSWER_NONE UINT32_MAX

enum { MAILBOX_SLOTS = 32 };

struct question {
    enum question_kind kind;
    uint32_t id; /* a pid or a tid, in the asker's own namespace */
    uint32_t pid_namespace;
};

struct mailbox {
    _Atomic uint64_t slots[MAILBOX_SLOTS];
    _Atomic uint32_t posted, answered; /* futexes */
};

/* The asker's side. `mailbox_post` returns a slot, or -1 if none is free. Every slot must be collected. */
int mailbox_post(struct mailbox *mailbox, struct question question);
bool mailbox_await(struct mailbox *mailbox, int slot, struct question question, uint64_t timeout_ns);
uint32_t mailbox_collect(struct mailbox *mailbox, int slot, struct question question);

/* The collector's side. `mailbox_read` fails unless the slot holds an open question. */
bool mailbox_read(const struct mailbox *mailbox, int slot, struct question *out);
void mailbox_answer(struct mailbox *mailbox, int slot, struct question question, uint32_t answer);
