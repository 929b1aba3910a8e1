#include "symbolizer/report/survivors.h"

enum {
    /* So many samples are taken to have survived beforehand, so that one or two deaths do not decide. */
    PRIOR_SAMPLES = 2,
    /* Some garbage is always in use during two collections. That is far less than this part of it. */
    GARBAGE_PART = 8,
};

struct survivors survivors_judge(const uint64_t bytes[FATE_COUNT], uint64_t sample_bytes) {
    double tested =
        (double)bytes[FATE_PROVEN] + (double)bytes[FATE_DIED_PROVEN] + (double)bytes[FATE_DIED_OLD];
    double old = tested + (double)bytes[FATE_PROMOTED], prior = PRIOR_SAMPLES * (double)MAX(sample_bytes, 1);
    double gets_old = old ? old / (old + (double)bytes[FATE_DIED_YOUNG]) : 0;
    double stays = ((double)bytes[FATE_PROVEN] + prior) / (tested + prior);
    return (struct survivors){
        {[FATE_EXACT] = 1,
         [FATE_DIED_PROVEN] = 1,
         [FATE_PROVEN] = 1,
         [FATE_PROMOTED] = stays,
         [FATE_UNTESTED] = gets_old * stays},
        .is_doubtful = bytes[FATE_PROMOTED] > bytes[FATE_EXACT] && (double)bytes[FATE_PROVEN] <= 2 * prior &&
                       gets_old * GARBAGE_PART < 1,
    };
}

uint8_t survivors_end(const struct cohort *cohort, const bool old_deaths[HISTORY_STEPS + 1]) {
    if (cohort->fate != FATE_DIED_PROVEN) return cohort->died;
    /* The deaths of one collection can fall into two steps. */
    for (int step = cohort->died - 2; step >= cohort->born; step--)
        if (old_deaths[step]) return (uint8_t)((step + cohort->died) / 2);
    return cohort->died;
}
