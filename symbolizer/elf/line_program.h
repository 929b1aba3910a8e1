/*
 * A linker that discards a function leaves its lines in .debug_line, at address 0. libdw sorts all of a
 * unit's rows into one table, so those of a large discarded function would be taken for the code that is
 * there.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Moves the discarded sequences of the line program at `program` to where no code is. Any bytes may be given.
 */
void line_program_move_discarded(uint8_t *program, size_t size);
