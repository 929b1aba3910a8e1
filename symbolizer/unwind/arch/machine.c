#include "symbolizer/unwind/arch/machine.h"

const struct machine *machine_of(uint16_t elf) {
    static const struct machine *const machines[] = {&machine_x86_64, &machine_aarch64};
    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++)
        if (machines[i]->elf == elf) return machines[i];
    return NULL;
}

bool machine_slot(const struct machine *machine, uint64_t number, enum register_slot *slot) {
    for (enum register_slot candidate = 0; number != NO_REGISTER && candidate < REGISTER_COUNT; candidate++) {
        if (machine->number[candidate] != number) continue;
        *slot = candidate;
        return true;
    }
    return false;
}
