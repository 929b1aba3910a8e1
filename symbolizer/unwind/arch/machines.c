#include "symbolizer/unwind/arch/machines.h"

const struct machine *machine_of(uint16_t elf) {
    static const struct machine *const machines[] = {&machine_x86_64, &machine_aarch64};
    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++)
        if (machines[i]->elf == elf) return machines[i];
    return NULL;
}
