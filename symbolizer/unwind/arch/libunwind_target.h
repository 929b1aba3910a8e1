/* The one machine that the system's libunwind can unwind. It numbers that machine's registers as DWARF does.
 */
#pragma once

#include <elf.h>
#include <libunwind.h>

#if defined(UNW_TARGET_X86_64)
#define LIBUNWIND_MACHINE EM_X86_64
#else
#define LIBUNWIND_MACHINE EM_NONE
#endif
