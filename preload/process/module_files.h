/* The files behind executable mappings. Call from `isolated_call`. */
#pragma once

#include "common/module_key.h"
#include "preload/process/maps_file.h"

/*
 * Identifies the file, and pins a copy in the profile if it might be gone before anyone harvests it. Returns
 * its path, or NULL if it is no ELF file. `out` is left alone when the file cannot be opened.
 */
const char *module_file_identify(const struct mapping *mapping, struct module_identity *out);

/* Whether a package manager has put it there. This one is safe anywhere. */
bool module_file_is_in_package(const char *path);
