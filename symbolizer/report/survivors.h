/*
 * Which of one place's objects count as alive, though a collector has not tested them all. Garbage never
 * counts. What is still untested at the end counts by how the place's earlier objects fared.
 */
#pragma once

#include "symbolizer/analysis/result.h"

struct survivors {
    double share[FATE_COUNT]; /* of the bytes with each fate */
    bool is_doubtful;         /* few objects got old, and no full collection has tested them */
};

struct survivors survivors_judge(const uint64_t bytes[FATE_COUNT], uint64_t sample_bytes);

/*
 * The step in which a cohort stops counting. What a full collection finds dead may have been garbage since
 * the one before, so it stops half-way. `old_deaths` marks the steps in which the place's old objects died.
 */
uint8_t survivors_end(const struct cohort *cohort, const bool old_deaths[HISTORY_STEPS + 1]);
