#include "symbolizer/unwind/arch/machine.h"

bool machine_slot(const struct machine *machine, uint64_t number, enum register_slot *slot) {
    for (enum register_slot candidate = 0; number != NO_REGISTER && candidate < REGISTER_COUNT; candidate++) {
        if (machine->number[candidate] != number) continue;
        *slot = candidate;
        return true;
    }
    return false;
}
