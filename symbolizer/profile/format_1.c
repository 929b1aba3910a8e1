#include "symbolizer/profile/format_1.h"

enum { LOSS_CAUSES = 4, WORDS_FOR_RECORDING = 6 };

void format_1_read_counters(struct cursor *file, struct run_control *control) {
    for (int cause = 0; cause < LOSS_CAUSES; cause++) control->lost[cause] = cursor_u64(file);
    control->collector_beat_ns = cursor_u64(file);
    control->closed_chunks = cursor_u64(file);
    control->loss_errno = cursor_u32(file);
    cursor_take(file, WORDS_FOR_RECORDING * sizeof(uint32_t));
}
