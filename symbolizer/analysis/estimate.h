/* What one sample stands for, where a block of n bytes is picked with probability 1 - exp(-n / mean). */
#pragma once

#include <math.h>
#include <stdint.h>

/* An estimated count is kept in these parts of one, so that rounding each sample adds no bias. */
enum { COUNT_PARTS = 1024 };

struct estimate {
    uint64_t bytes, count_parts;
};

static inline struct estimate estimate_from_sample(uint64_t size, double mean) {
    double bytes = size ? (double)size : 1, chance = -expm1(-bytes / mean);
    return (struct estimate){(uint64_t)fmin(round(bytes / chance), 0x1p62),
                             (uint64_t)fmin(round(COUNT_PARTS / chance), 0x1p62)};
}

/* The size of the sample that stands for so many bytes. */
static inline uint64_t size_of_sample(uint64_t bytes, double mean) {
    uint64_t low = 1, high = bytes;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (estimate_from_sample(middle, mean).bytes < bytes)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
