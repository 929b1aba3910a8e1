/* Adds debug data that has turned up since a module was stored. Nothing that it has already is lost. */
#pragma once

#include "symbolizer/debug_files/debug_file.h"
#include "symbolizer/store/contents.h"

/* Whether debug data could add anything. */
bool late_debug_data_can_help(const struct contents *stored);

/*
 * `original` is the file at `path`, or NULL if that is gone. Returns whether `stored` gained anything; its
 * new parts then refer to the files that were found.
 */
bool late_debug_data_add(struct contents *stored, const struct elf_file *original, const char *path,
                         struct debug_search *search);

/* Adds the split units that have turned up since. It needs no file of the module, which ran as `path`. */
bool late_debug_data_add_split_units(struct contents *stored, const char *path, struct debug_search *search);
