/* One step of libunwind's remote unwinder over a saved stack. A stepper belongs to one thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/registers.h"
#include "symbolizer/elf/cfi_table.h"

/* Reads one word of the saved stack. Returns false outside it. */
typedef bool (*stack_reader)(const void *stack, uint64_t address, uint64_t *word);

struct libunwind_frame {
    struct cfi_table *table; /* covers the frame's code */
    uint64_t bias;           /* run-time address less the table's address */
    bool exact_pc;           /* the pc is no return address: the frame was interrupted by a signal */
    stack_reader read;
    const void *stack;
};

enum step_result { STEP_DONE, STEP_ROOT, STEP_FAILED };

struct libunwind_stepper;

struct libunwind_stepper *libunwind_stepper_new(void);
void libunwind_stepper_free(struct libunwind_stepper *stepper);

/* On STEP_DONE, `registers` become the caller's. It uses the table alone, and never guesses. */
enum step_result libunwind_step(struct libunwind_stepper *stepper, const struct libunwind_frame *frame,
                                struct registers *registers);
