/*
 * The addresses of a split unit's DIEs. They lie in tables of the module, and libdw joins the two halves
 * only when it has opened the .dwo file by its path, so they are read here.
 */
#pragma once

#include "symbolizer/elf/dwarf_image.h"

/* Points into both images. */
struct split_unit {
    Dwarf_Die die;
    Dwarf_Half version;
    uint8_t offset_size;
    uint64_t base_address;
    struct cursor addresses, range_lists; /* each from this unit's base on */
};

/* Returns false if `split` lacks the unit that the skeleton, a unit of `module`, stands for. */
bool split_unit_init(const struct dwarf_image *module, Dwarf_Die *skeleton, const struct dwarf_image *split,
                     struct split_unit *out);

typedef void split_range_visitor(uint64_t start, uint64_t end, void *context);
void split_unit_visit_ranges(const struct split_unit *unit, Dwarf_Die *die, split_range_visitor *visit,
                             void *context);
