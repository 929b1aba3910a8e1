/* MiniDebugInfo: an xz-compressed ELF file in .gnu_debugdata, with the symbols that stripping removed. */
#pragma once

#include "symbolizer/elf/elf_file.h"

/* Returns NULL if the file has none, or if it is damaged or too large. */
struct elf_file *mini_debug_open(const struct elf_file *file);
