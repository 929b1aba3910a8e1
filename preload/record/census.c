#include "preload/record/census.h"

#include <string.h>

#include "preload/record/sampler.h"
#include "preload/record/start.h"

enum {
    /* While the live bytes grow, a census comes each time they have grown by one such part. */
    GROWTH_PARTS = 64,
    GAP_BYTES_MIN = 2048,
    /* While they do not, the gap widens to the larger of these parts of what is live and of all that was
       made. */
    LIVE_PARTS = 4,
    ALLOCATED_PARTS = 32,
    /* The error of sampling is then about 0.4%. */
    SAMPLES_OF_LIVE = 32768,
    SAMPLES_IN_GAP = 4096,
    /* A region in a loop would otherwise have the closest censuses on each of its turns. */
    TURNS_WITH_OWN_SPAN = 3,
    REGION_BITS = 12,
};

static THREAD_LOCAL struct {
    uint32_t span;
    bool is_due;
    uint64_t live, allocated; /* of the objects born in the span */
    uint64_t live_at_census, allocated_at_census, gap;
    uint64_t mean; /* of the interval that was drawn last */
    double rounded_off;
} pace;

static THREAD_LOCAL bool program_has_begun;
static _Atomic uint32_t regions_begun;

static uint64_t larger(uint64_t a, uint64_t b) { return a > b ? a : b; }
static uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

static uint32_t state(void) {
    uint32_t asked = recording() ? process.run.control->census : CENSUS_OFF;
    return asked && !program_has_begun ? CENSUS_IDLE : asked;
}

void census_begin_program(void) { program_has_begun = true; }

bool census_is_on(void) { return state() != CENSUS_OFF; }

void census_begin_region(const char *name) {
    static _Atomic uint32_t turns[1 << REGION_BITS];
    if (census_is_on() &&
        turns[hash_index(hash_bytes(name, strlen(name)), REGION_BITS)]++ < TURNS_WITH_OWN_SPAN)
        regions_begun++;
}

static void follow_span(void) {
    uint32_t span = state() + (regions_begun << 16);
    if (span == pace.span) return;
    pace = (__typeof__(pace)){.span = span, .is_due = pace.is_due, .gap = GAP_BYTES_MIN, .mean = pace.mean};
}

int64_t census_draw_interval(void) {
    follow_span();
    uint64_t wanted = larger(pace.live_at_census / SAMPLES_OF_LIVE, pace.gap / SAMPLES_IN_GAP);
    pace.mean = state() == CENSUS_IDLE ? process.settings.object_sample_bytes
                                       : smaller(larger(wanted, 1), process.settings.object_sample_bytes);
    return sampler_draw_interval(pace.mean);
}

/* 1 - exp(-x), as the library does not link libm. */
static double chance_of_pick(double x) {
    enum { HALVINGS = 10, CERTAIN = 30 };
    if (x > CERTAIN) return 1;
    double small = x / (1 << HALVINGS), chance = small * (1 - small / 2 * (1 - small / 3));
    for (int i = 0; i < HALVINGS; i++) chance *= 2 - chance;
    return chance;
}

struct census_entry census_add(size_t size) {
    follow_span();
    if (state() == CENSUS_IDLE || !size) return (struct census_entry){0};
    /* The first interval is the runtime's own. */
    double mean = (double)(pace.mean ? pace.mean : process.settings.object_sample_bytes);
    double exact = (double)size / chance_of_pick((double)size / mean) + pace.rounded_off;
    uint64_t bytes = (uint64_t)exact;
    pace.rounded_off = exact - (double)bytes;
    pace.live += bytes;
    pace.allocated += bytes;
    return (struct census_entry){bytes, pace.span};
}

void census_remove(struct census_entry entry) {
    if (entry.span == pace.span) pace.live -= smaller(entry.bytes, pace.live);
}

void census_do_without(void) { pace.gap = larger(pace.allocated / ALLOCATED_PARTS, GAP_BYTES_MIN); }

bool census_falls_due(void) {
    if (pace.is_due || pace.allocated - pace.allocated_at_census < pace.gap) return false;
    return pace.is_due = true;
}

void census_taken(void) {
    if (recording()) record_event((struct event){.type = RECORD_COLLECTION, .use = COLLECTION_CENSUS}, NULL);
    uint64_t gap = smaller(2 * pace.gap, larger(pace.live / LIVE_PARTS, pace.allocated / ALLOCATED_PARTS));
    if (pace.live > pace.live_at_census) {
        double made_for_each_kept =
            (double)(pace.allocated - pace.allocated_at_census) / (double)(pace.live - pace.live_at_census);
        double to_grow_a_part = made_for_each_kept * (double)pace.live / GROWTH_PARTS;
        if (to_grow_a_part < (double)gap) gap = (uint64_t)to_grow_a_part;
    }
    pace.gap = larger(gap, GAP_BYTES_MIN);
    pace.live_at_census = pace.live;
    pace.allocated_at_census = pace.allocated;
    pace.is_due = false;
}
