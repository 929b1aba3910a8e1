/* Each machine's file defines these labels in assembly. */
#include "runner/scan/arch/thread_state.h"

extern __attribute__((visibility("hidden"))) const uint8_t diversion_start[], diversion_loader[],
    diversion_end[];

struct code thread_diversion(void) {
    return (struct code){diversion_start, diversion_end, (size_t)(diversion_loader - diversion_start)};
}
