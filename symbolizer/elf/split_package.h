/*
 * A DWARF package (.dwp): the .dwo files of a module in one file, with an index of each unit's part of each
 * section. It comes in GNU's version 2, for DWARF 4, and in DWARF 5's. libdw reads neither before 0.191, so a
 * unit is taken out here, as the sections that its .dwo file would have. Any bytes may be given.
 */
#pragma once

#include "symbolizer/elf/elf_file.h"

/* The sections of a split unit that naming needs. */
enum split_section {
    SPLIT_INFO,
    SPLIT_ABBREV,
    SPLIT_STR,
    SPLIT_STR_OFFSETS,
    SPLIT_RNGLISTS,
    SPLIT_SECTION_COUNT
};

const char *split_section_name(enum split_section section);

typedef struct split_package SplitPackage;

bool elf_is_split_package(const struct elf_file *file);

/* Reads only the index, and borrows the file. Returns NULL if it is no package. */
struct split_package *split_package_new(const struct elf_file *file);
void split_package_free(struct split_package *package);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SplitPackage, split_package_free)

/* Fails if the package lacks the unit, or is damaged there. The caller frees the sections. */
bool split_package_read(struct split_package *package, uint64_t id, GBytes *out[SPLIT_SECTION_COUNT]);
