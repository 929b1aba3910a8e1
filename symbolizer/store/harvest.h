/* Picks the parts that memtrack needs out of an ELF file and its debug file. */
#pragma once

#include "symbolizer/debug_files/debug_file.h"
#include "symbolizer/store/contents.h"

/*
 * `wanted` is a set of PARTS_*. `path` is where the file was when it ran; with NULL no debug file is looked
 * for. `places` may be NULL. Only the symbols are read now: the other parts refer to the files.
 */
struct contents *harvest_contents(const struct elf_file *file, const char *path, struct debug_search *places,
                                  unsigned wanted);
