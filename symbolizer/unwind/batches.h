/*
 * Decodes a run's event chunks on all cores, a little ahead of the one thread that takes the results. So
 * memory does not grow with the length of the run.
 */
#pragma once

#include "symbolizer/unwind/decoder.h"

struct job {
    const struct chunk *first, *end;
    struct job *next_in_stream;
    bool starts_stream;
    size_t order; /* in which the jobs will be needed */
    enum { JOB_WAITING, JOB_RUNNING, JOB_DONE } state;
    struct batch batch;
};

struct batches;

struct batches *batches_new(const struct profile *profile, struct code_table *code,
                            struct stack_table *stacks, struct walker_options options);
void batches_free(struct batches *batches);

/* `struct job`, by stream and then by time. */
GArray *batches_jobs(struct batches *batches);

/* By the time of their first events. */
struct job *batches_in_order(struct batches *batches, guint index);

/* Returns when the job's batch is ready, and decodes in the meantime. The caller may deinit the batch. */
void batches_await(struct batches *batches, struct job *job);
/* Says that the job will never be awaited. */
void batches_skip(struct batches *batches, struct job *job);
/* Returns when no thread is adding to the tables of code and stacks. None does until the next await. */
void batches_pause(struct batches *batches);
