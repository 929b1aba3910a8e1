/*
 * libdw's handle on loose DWARF sections. It leads libdw to no file and no server: an image has no
 * .gnu_debugaltlink, and callers never ask for a unit's sub-DIE, which would open its .dwo file.
 */
#pragma once

#include <elfutils/libdw.h>

#include "common/cursor.h"
#include "symbolizer/elf/elf_wrapper.h"

typedef struct dwarf_image {
    struct elf_wrapper *wrapper;
    Dwarf *dwarf;
} DwarfImage;

/* Takes the sections' `bytes` over, any of which may be NULL. Returns NULL if libdw cannot read them. */
struct dwarf_image *dwarf_image_new(uint16_t machine, struct loose_section *sections, size_t count);
void dwarf_image_free(struct dwarf_image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DwarfImage, dwarf_image_free)

/* The bytes of a section, which belong to the image. Empty if it is absent. */
struct cursor dwarf_image_section(const struct dwarf_image *image, const char *name);

/* Call it before asking libdw for the lines or files of a unit of this image. See line_program.h. */
void dwarf_image_prepare_lines(struct dwarf_image *image, Dwarf_Die *unit);

/* The id that a skeleton unit shares with its split unit, or 0. */
uint64_t dwarf_image_unit_id(Dwarf_CU *unit);
bool dwarf_image_find_split_unit(const struct dwarf_image *image, uint64_t id, Dwarf_Die *out);
