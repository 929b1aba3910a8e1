/*
 * The places where a user says that files may be: folders, each a sysroot or a flat heap of files, and
 * debuginfod. It only proposes paths; callers check what they find there. NULL stands for no places.
 * Thread-safe.
 */
#pragma once

#include "symbolizer/debug_files/debuginfod.h"

struct debug_search;

/* Whether all the places can be used. `folders` ends in NULL, or is NULL. */
bool debug_search_check(char **folders, bool debuginfod, GError **error);

struct debug_search *debug_search_new(char **folders, bool debuginfod);
void debug_search_free(struct debug_search *search);

bool debug_search_has_folders(const struct debug_search *search);

/* Adds where `path` would be in each folder: below it as in a sysroot, and right in it. */
void debug_search_add_path(struct debug_search *search, const char *path, GPtrArray *paths);
/* Adds the files right in the folders that have this identity, whatever their names. */
void debug_search_add_matches(struct debug_search *search, const struct module_identity *identity,
                              GPtrArray *paths);
/* Adds the DWARF packages right in the folders, whatever their names. */
void debug_search_add_packages(struct debug_search *search, GPtrArray *paths);
/* Adds the file in each build-id folder, the system's included. */
void debug_search_add_build_id(struct debug_search *search, const struct module_identity *identity,
                               GPtrArray *paths);
/* NULL, with no connection made, unless debuginfod was asked for. */
const char *debug_search_download(struct debug_search *search, enum download_kind kind,
                                  const struct module_identity *identity);

#define DEBUG_ROOT "/usr/lib/debug"

/* `.build-id/ab/cdef.debug`, which is relative to a debug root. */
char *build_id_path(const uint8_t *id, size_t size);
