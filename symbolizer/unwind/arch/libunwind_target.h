/*
 * The machine whose frames libunwind steps here, numbering its registers as DWARF does. A system has
 * libunwind only for its own machine. On aarch64 it would not help: the expressions that compilers write
 * there need the length of SVE's vectors, which is not recorded.
 */
#pragma once

#include <elf.h>

#if defined(__x86_64__)
#define LIBUNWIND_MACHINE EM_X86_64
#else
#define LIBUNWIND_MACHINE EM_NONE
#endif
