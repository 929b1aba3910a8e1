#include "preload/record/sampler.h"

#include <string.h>

#include "common/hash.h"
#include "preload/process/ticks.h"

enum { BUCKET_SLOTS = 8, FIRST_LEVEL_BITS = 9, LEVELS = 10 };

struct bucket {
    const void *_Atomic slots[BUCKET_SLOTS];
};

THREAD_LOCAL int64_t sampler_bytes_left;
_Atomic uint16_t sampler_filter[1 << SAMPLER_FILTER_BITS];

static THREAD_LOCAL uint64_t random_state;
static THREAD_LOCAL uint64_t drawn_mean; /* of its interval for blocks, or 0 before the first */
/* Hash tables that never move. An address whose bucket is full goes to the next, which is four times larger.
 */
static struct bucket *_Atomic levels[LEVELS];

static uint64_t next_random(void) {
    uint64_t value = random_state += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

/* -ln of a uniform number. The library does not link libm, so the logarithm is a series. */
static double next_exponential(void) {
    uint64_t bits = next_random() | 1;
    int zeros = __builtin_clzll(bits);
    double mantissa = (double)(bits << zeros) * 0x1p-64;
    double ratio = (1 - mantissa) / (1 + mantissa), power = ratio, sum = 0;
    for (int divisor = 1; divisor < 20; divisor += 2) {
        sum += power / divisor;
        power *= ratio * ratio;
    }
    return zeros * 0.6931471805599453 + 2 * sum;
}

int64_t sampler_draw_interval(uint64_t mean) {
    if (!random_state) {
        random_state = ticks_now() << 22 ^ thread_id_of(pthread_self());
        random_state = next_random();
    }
    double bytes = next_exponential() * (double)mean;
    return bytes < 0x1p62 ? (int64_t)bytes : INT64_C(1) << 62;
}

static unsigned level_bits(size_t level) { return FIRST_LEVEL_BITS + 2 * (unsigned)level; }

static struct bucket *bucket_for(size_t level, const void *block) {
    return levels[level] ? &levels[level][hash_index((uint64_t)block, level_bits(level))] : NULL;
}

/* The set must not hold a block twice, though its free may not have been seen. */
bool sampler_remember(const void *block) {
    sampler_releases(block);
    for (size_t level = 0; level < LEVELS; level++) {
        if (!levels[level]) {
            size_t size = sizeof(struct bucket) << level_bits(level);
            struct bucket *table = sys_map_private(size), *none = NULL;
            if (table && !atomic_compare_exchange_strong(&levels[level], &none, table))
                sys_unmap_private(table, size);
        }
        struct bucket *bucket = bucket_for(level, block);
        for (size_t i = 0; bucket && i < BUCKET_SLOTS; i++) {
            const void *empty = NULL;
            if (bucket->slots[i] || !atomic_compare_exchange_strong(&bucket->slots[i], &empty, block))
                continue;
            ++*sampler_filter_slot(block);
            return true;
        }
    }
    return false;
}

bool sampler_forget(const void *block) {
    struct bucket *bucket;
    for (size_t level = 0; level < LEVELS && (bucket = bucket_for(level, block)); level++) {
        for (size_t i = 0; i < BUCKET_SLOTS; i++) {
            if (bucket->slots[i] != block) continue;
            bucket->slots[i] = NULL;
            --*sampler_filter_slot(block);
            return true;
        }
    }
    return false;
}

/* It tries each aligned address or looks at each slot, whichever is less work. */
void sampler_forget_range(const void *start, size_t size) {
    size_t used = 0;
    while (used < LEVELS && levels[used]) used++;
    if (used && size / sizeof(void *) < (size_t)BUCKET_SLOTS << level_bits(used - 1)) {
        for (size_t at = -(uint64_t)start % sizeof(void *); at < size; at += sizeof(void *))
            sampler_releases((const char *)start + at);
        return;
    }
    for (size_t level = 0; level < used; level++)
        for (size_t i = 0; i < (size_t)BUCKET_SLOTS << level_bits(level); i++) {
            const void *block = levels[level][i / BUCKET_SLOTS].slots[i % BUCKET_SLOTS];
            if (block && (uint64_t)block - (uint64_t)start < size) sampler_forget(block);
        }
}

bool sampler_pick(uint64_t mean) {
    if (!drawn_mean) {
        drawn_mean = mean;
        if ((sampler_bytes_left += sampler_draw_interval(mean)) >= 0) return false;
    }
    sampler_bytes_left = sampler_draw_interval(mean);
    return true;
}

static atomic_bool is_open;

void sampler_close(void) {
    if (!atomic_exchange(&is_open, false)) return;
    for (size_t i = 0; i < 1 << SAMPLER_FILTER_BITS; i++) sampler_filter[i] &= (uint16_t)~SLOT_IS_OPEN;
}

void sampler_open(void) {
    if (is_open || atomic_exchange(&is_open, true)) return;
    for (size_t i = 0; i < 1 << SAMPLER_FILTER_BITS; i++) sampler_filter[i] |= SLOT_IS_OPEN;
}

/* The bytes to the next pick do not depend on those that have passed, so a new draw brings no bias. */
static void draw_again(void) {
    drawn_mean = 0;
    sampler_bytes_left = 0;
}

void sampler_watch(const void *block) {
    *sampler_filter_slot(block) |= SLOT_IS_WATCHED;
    draw_again();
}

bool sampler_begin_attachment(uint64_t mean) {
    static uint64_t first_mean;
    static bool has_changed;
    if (!first_mean) first_mean = mean;
    return has_changed |= mean != first_mean;
}

void sampler_begin_thread(uint64_t mean) {
    if (drawn_mean != mean) draw_again();
}

void sampler_after_fork(void) {
    random_state = 0;
    draw_again();
}
