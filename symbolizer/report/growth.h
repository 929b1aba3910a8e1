/* Judges whether one place's live bytes grow through a run, with the error of sampling in mind. */
#pragma once

#include "symbolizer/analysis/result.h"

/* Fewer bytes are never called growth. */
enum { GROWTH_MIN = 256 << 10 };

enum growth_verdict {
    GROWTH_NONE,
    GROWTH_STEADY,
    /* It may be growth, but there is too little to tell. */
    GROWTH_FEW_SAMPLES,
    GROWTH_FEW_STEPS,
    GROWTH_BRIEF,
    GROWTH_UNTESTED, /* it may be garbage */
};

/* Some of the place's bytes, as a cohort has them. */
struct growth_part {
    uint64_t bytes;
    uint64_t sample_bytes; /* 0 if `bytes` is exact */
    uint8_t born, died;
};

struct growth {
    enum growth_verdict verdict;
    uint64_t bytes;
    int steps; /* of the history, over which it grew */
};

/* `tear_down_steps` is as the history has it. */
struct growth growth_judge(const struct growth_part *parts, size_t count, int tear_down_steps);
