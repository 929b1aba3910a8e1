/*
 * The files in `profile/modules/`. They are found by the hash that ends their key, since one ELF file can
 * have several names. Several processes may use the folder at once.
 */
#pragma once

#include "symbolizer/store/contents.h"

/* Returns the paths of the files named `*-<hash of identity><suffix>`. */
GPtrArray *folder_find(const char *folder, const struct module_identity *identity, const char *suffix);

/* Creates or replaces the stored module `path`, whole or not at all. Never creates the profile folder. */
bool folder_store(const char *folder, const char *path, const struct contents *contents);

void folder_remove_pinned(const char *folder, const struct module_identity *identity);
