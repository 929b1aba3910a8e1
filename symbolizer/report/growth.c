#include "symbolizer/report/growth.h"

#include <math.h>

enum {
    STEPS_MIN = HISTORY_STEPS / 5, /* that the growth must last */
    WIND_DOWN_PARTS = 5,           /* in the last such part before the tear-down it may stop or be freed */
    RISE_PARTS = 30,               /* a rise is at least such a part of the growth */
    START_UP_PARTS = 5,
    RISES_MIN = 3,
    BURST_STEPS = 2,
};

/* How many times the mean time between rises a rest may last. Samples come at random, and so rest longer. */
#define EVEN_REST 1.75
#define RANDOM_REST 5.0

struct rises {
    int start; /* the step from which they are counted */
    int count, longest_rest;
    int before_longest_rest; /* how many of the rises came by its start */
    int bursts;              /* rises that come after a rest */
    uint64_t garbage;        /* the most that was live and did not stay */
};

/*
 * Only bytes that stay until the top count, so that garbage awaiting collection is no growth. A long rest
 * before much has been live is the program's start-up, and the count begins after it.
 */
static struct rises find_rises(const uint64_t live[HISTORY_STEPS], int first, int top) {
    uint64_t floors[HISTORY_STEPS];
    floors[top] = live[top];
    for (int step = top; step-- > first;) floors[step] = MIN(live[step], floors[step + 1]);
    uint64_t growth = floors[top] - floors[first], most = 0;

    struct rises rises = {.start = first};
    for (int step = first + 1, last = first; step <= top; step++) {
        most = MAX(most, live[step]);
        rises.garbage = MAX(rises.garbage, live[step] - floors[step]);
        if (step - last > rises.longest_rest) rises.before_longest_rest = rises.count;
        rises.longest_rest = MAX(rises.longest_rest, step - last);
        if (floors[step] - floors[last] <= growth / RISE_PARTS) continue;
        rises.count++;
        rises.bursts += step - last > BURST_STEPS;
        if (step - last > (top - first) / 4 && most - floors[first] <= growth / START_UP_PARTS)
            rises = (struct rises){.start = step};
        last = step;
    }
    return rises;
}

/* A full collection or a busy machine can stall a program, but it then rises often on both sides of that. */
static bool has_long_rest(struct rises rises, int steps) {
    bool may_be_stall =
        rises.before_longest_rest >= RISES_MIN && rises.count - rises.before_longest_rest > RISES_MIN;
    return rises.longest_rest > (may_be_stall ? steps * 2 / 5 : steps / 4);
}

/* From the mean of the second quarter of a span to the mean of its last. A cache has filled by the second. */
struct change {
    double bytes, error; /* the standard error of the sampling */
    double turnover;     /* the gains and the losses together */
};

static double share_live(const struct growth_part *part, double from, double to) {
    return fmax(0, fmin(to, part->died) - fmax(from, part->born)) / (to - from);
}

static struct change find_change(const struct growth_part *parts, size_t count, int start, int end) {
    struct change change = {0};
    double quarter = (end - start) / 4.0;
    for (const struct growth_part *part = parts; part < parts + count; part++) {
        double share =
            share_live(part, end - quarter, end) - share_live(part, start + quarter, start + 2 * quarter);
        change.bytes += share * (double)part->bytes;
        change.turnover += fabs(share) * (double)part->bytes;
        change.error += share * share * (double)part->bytes * (double)part->sample_bytes;
    }
    change.error = sqrt(change.error);
    return change;
}

/* A cache goes up and down as its samples are replaced. Where hardly any sample dies, less proof is enough.
 */
static bool is_beyond_chance(struct change change) {
    return change.bytes >= (change.bytes >= 0.9 * change.turnover ? 1.5 : 3.5) * change.error;
}

struct growth growth_judge(const struct growth_part *parts, size_t count, int tear_down_steps) {
    int end = HISTORY_STEPS - tear_down_steps, wind_down = end - MAX(end / WIND_DOWN_PARTS, 1);
    uint64_t live[HISTORY_STEPS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        live[parts[i].born] += parts[i].bytes;
        live[parts[i].died] -= parts[i].bytes;
    }
    int first = 0, top = 0;
    for (int step = 1; step < HISTORY_STEPS; step++) {
        live[step] += live[step - 1];
        if (!live[first]) first = step;
        if (live[step] > live[top]) top = step;
    }
    const struct growth none = {GROWTH_NONE, 0, 0};
    if (top <= first || live[MAX(top, wind_down)] < live[top] / 2) return none;

    struct rises rises = find_rises(live, first, top);
    struct growth growth = {GROWTH_STEADY, live[top] - live[first], top - rises.start};
    struct change change = find_change(parts, count, rises.start, top + 1);
    bool is_random = change.error && change.error * RISE_PARTS > change.bytes,
         rests = has_long_rest(rises, growth.steps);
    int times = rests ? rises.bursts : rises.count;
    /* After a rest, the last rise may be only the garbage of the last collection. */
    if (!times || (rests && rises.garbage > growth.bytes / 4)) return none;

    /* A cache levels off, and a table that doubles rests longer each time. */
    double longest_allowed = (is_random ? RANDOM_REST : EVEN_REST) * growth.steps / times;
    if ((rests && rises.longest_rest > longest_allowed) || change.bytes < change.error ||
        (top < wind_down && end - top > longest_allowed))
        return none;

    /* What came in the first step belongs to the growth, unless it is much more than a rise. */
    uint64_t rise = growth.bytes / (uint64_t)times;
    growth.bytes += live[first] <= rise + rise / 2 ? live[first] : rise;
    if (growth.bytes < GROWTH_MIN) return none;
    if (!is_beyond_chance(change))
        growth.verdict = GROWTH_FEW_SAMPLES;
    else if (times < RISES_MIN)
        growth.verdict = is_random ? GROWTH_FEW_SAMPLES : GROWTH_FEW_STEPS;
    else if (growth.steps < STEPS_MIN)
        growth.verdict = GROWTH_BRIEF;
    return growth;
}
