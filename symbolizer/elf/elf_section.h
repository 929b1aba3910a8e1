/* An ELF section by name, whether it is plain or compressed with zlib, with zstd or as `.zdebug_*`. */
#pragma once

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/elf/part.h"

/* The part borrows the file's source, and has no origin. It has no source if there is no such section. */
struct part elf_section_part(const struct elf_file *file, const char *name);

/* Returns the decoded bytes, or NULL if the section is absent or damaged. */
GBytes *elf_section_load(const struct elf_file *file, const char *name);

/* `file` may be NULL. */
bool elf_has_dwarf(const struct elf_file *file);
