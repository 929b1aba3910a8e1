/* Reads from a function's DWARF whether it looks like an allocator. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "symbolizer/symbols/frame.h"

/* `function` is a subprogram or an inlined call. */
enum function_shape dwarf_function_shape(const Dwarf_Die *function);

/* Goes from an instance or a definition to what it is one of. False if it is neither. */
bool dwarf_go_to_origin(Dwarf_Die *die);
