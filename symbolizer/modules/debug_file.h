/* Finds the separate debug file of an ELF file, by build-id folder and by debuglink, as gdb does. */
#pragma once

#include "symbolizer/modules/elf_file.h"

struct debug_search;

/* Whether the file names its local functions too, in a .symtab or in MiniDebugInfo. */
bool debug_file_has_symbols(const struct elf_file *file);

/* `path` is where `file` was when it ran. Returns NULL, or a file that matches and its `found_path`. */
struct elf_file *debug_file_find(struct debug_search *search, const struct elf_file *file, const char *path,
                                 char **found_path);
