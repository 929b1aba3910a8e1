/*
 * The state of a replay as bytes. Each part of the state has one function, `x_checkpoint`, that both saves
 * and restores it, so the two cannot drift apart: it passes each field to the functions here, which write the
 * field when saving and set it when restoring. A part is restored while it is still new.
 *
 * The numbers of stacks, threads and processes differ from one replay to the next, so they are translated.
 * A digest holds a checkpoint, so one that a release has written must stay readable.
 */
#pragma once

#include "common/cursor.h"
#include "symbolizer/analysis/charge.h"
#include "symbolizer/analysis/roster.h"
#include "symbolizer/unwind/code.h"
#include "symbolizer/unwind/stack_table.h"

/* Raise this when any part saves something else. */
enum { CHECKPOINT_LAYOUT = 8 };

enum numbering { NUMBER_OF_PROCESS, NUMBER_OF_THREAD, NUMBER_OF_STACK, NUMBERING_COUNT };

struct checkpoint {
    bool restoring;
    GByteArray *out;
    struct cursor in; /* once it has failed, all numbers are 0 */
    GArray *new_numbers[NUMBERING_COUNT];
    uint32_t site_count; /* set by the accounts */
    /* Set by the history: the length of a saved step over that of its own, and the latest time there is. */
    double step_ratio;
    uint32_t latest_time;
};

/* `subject` says what is counted, and in which run. The bytes can be restored only for the same subject. */
void checkpoint_begin_saving(struct checkpoint *checkpoint, const char *subject);
GBytes *checkpoint_end_saving(struct checkpoint *checkpoint);
/* `bytes` must last until the end, which is to be called only if this succeeds. */
bool checkpoint_begin_restoring(struct checkpoint *checkpoint, const char *subject, GBytes *bytes,
                                GError **error);
bool checkpoint_end_restoring(struct checkpoint *checkpoint, GError **error);

/* Each returns what it was given when saving, and what was saved when restoring. */
uint64_t checkpoint_number(struct checkpoint *checkpoint, uint64_t value);
/* Of the items that follow, which take at least a byte each. */
uint32_t checkpoint_count(struct checkpoint *checkpoint, size_t count);
/* These need `checkpoint_roster` and `checkpoint_stacks` to have come before. */
uint32_t checkpoint_index(struct checkpoint *checkpoint, enum numbering numbering, uint32_t index);

/* For a field of any integer type. */
#define CHECKPOINT_FIELD(checkpoint, field) \
    ((field) = (__typeof__(field))checkpoint_number(checkpoint, field))
void checkpoint_double(struct checkpoint *checkpoint, double *value);
/* A saved time of the history's, in its new steps. */
static inline uint32_t checkpoint_time(const struct checkpoint *checkpoint, uint32_t time) {
    return checkpoint->step_ratio == 1
               ? time
               : (uint32_t)MIN(time * checkpoint->step_ratio, checkpoint->latest_time);
}
/* The accounts must have come before. */
void checkpoint_charge(struct checkpoint *checkpoint, struct charge *charge);

void checkpoint_roster(struct checkpoint *checkpoint, struct roster *roster);
/* No thread may be adding to the tables. */
void checkpoint_stacks(struct checkpoint *checkpoint, const struct profile *profile, struct code_table *code,
                       struct stack_table *stacks);

/* Fails the restoring unless `condition` holds. Returns whether all is well so far. */
static inline bool checkpoint_require(struct checkpoint *checkpoint, bool condition) {
    if (!condition) cursor_fail(&checkpoint->in);
    return !checkpoint->in.failed;
}

static inline bool checkpoint_is_sound(const struct checkpoint *checkpoint) { return !checkpoint->in.failed; }
