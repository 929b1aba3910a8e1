/* The numbers that each machine's DWARF gives to the registers in a record's slots. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/registers.h"

struct dwarf_registers {
    uint8_t number[REGISTER_COUNT]; /* by slot; for REGISTER_PC, the column of the return address */
};

/* `machine` is an EM_* value. Returns NULL for one that is not supported. */
const struct dwarf_registers *dwarf_registers_of(uint16_t machine);
/* Returns false for a register that no slot holds. */
bool dwarf_registers_slot(const struct dwarf_registers *registers, uint64_t number, enum register_slot *slot);
