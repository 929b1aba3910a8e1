/* What the unwinder knows of a machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "symbolizer/unwind/stack_image.h"

enum { NO_REGISTER = UINT8_MAX };

/* Where the kernel saves the interrupted registers, as offsets from the sp that a handler returns with. */
struct signal_frame_layout {
    uint16_t offset[REGISTER_COUNT]; /* by slot; 0 if it is not needed */
    uint16_t link_register;
};

struct machine {
    uint16_t elf;                   /* EM_* */
    uint8_t number[REGISTER_COUNT]; /* DWARF's, by slot; for REGISTER_PC, the column of the return address */
    /* A call leaves its return address in a register, and a leaf function keeps it there. */
    bool has_link_register;
    /* A frame record can lie anywhere in its frame, so it does not tell the caller's stack pointer. */
    bool frame_records_float;
    /* The unwind records in jitdumps give the caller's stack pointer, as CFI is meant to. */
    bool jitdump_cfi_is_sound;
    struct signal_frame_layout signal_frame;
    /* Tells the return from a signal handler by its stack. NULL where CFI marks that code. */
    bool (*is_signal_frame)(const struct stack_image *image, uint64_t sp, uint64_t fp);
};

extern const struct machine machine_x86_64, machine_aarch64;

/* Returns false for a DWARF register that no slot holds. */
bool machine_slot(const struct machine *machine, uint64_t number, enum register_slot *slot);
