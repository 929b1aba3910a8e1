/* Finds the separate debug file of an ELF file, by build-id folder and by debuglink, as gdb does. */
#pragma once

#include "symbolizer/modules/elf_file.h"

/* `path` is where `file` was when it ran. Returns NULL, or a file that matches and its `found_path`. */
struct elf_file *debug_file_find(const struct elf_file *file, const char *path, char **found_path);
