#include "symbolizer/unwind/arch/dwarf_registers.h"

#include <elf.h>
#include <stddef.h>

enum { RBX = 3, RBP = 6, RSP = 7, R12 = 12, R13, R14, R15, RIP };

static const struct dwarf_registers x86_64 = {{RBP, RBX, R12, R13, R14, R15, RSP, RIP}};

const struct dwarf_registers *dwarf_registers_of(uint16_t machine) {
    return machine == EM_X86_64 ? &x86_64 : NULL;
}

bool dwarf_registers_slot(const struct dwarf_registers *registers, uint64_t number,
                          enum register_slot *slot) {
    for (enum register_slot candidate = 0; candidate < REGISTER_COUNT; candidate++) {
        if (registers->number[candidate] != number) continue;
        *slot = candidate;
        return true;
    }
    return false;
}
