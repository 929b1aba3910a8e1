/* The list of machines. Every build has all of them, so it reads every profile. */
#pragma once

#include "symbolizer/unwind/arch/machine.h"

/* Completes "this memtrack reads profiles from ...". */
#define MACHINE_NAMES "x86-64 and aarch64"

/* Returns NULL for an EM_* value that is not supported. */
const struct machine *machine_of(uint16_t elf);
