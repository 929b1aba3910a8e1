/*
 * The module store: what does not depend on a process (segments, unwind tables, symbols, lines), kept once
 * for each ELF file under `profile/modules/<file name>-<hash>`. A module that is not stored yet is harvested
 * from its pinned copy or its original path, if that file still has the recorded identity. In a profile
 * that cannot be written, it is read from there without being stored. A stored module that lacks debug
 * data takes up whatever has become available since.
 *
 * The store owns its modules and everything they return. Each part of a module is loaded on first use.
 * All functions are thread-safe.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/module_key.h"
#include "symbolizer/elf/cfi_table.h"
#include "symbolizer/elf/symbol_table.h"
#include "symbolizer/store/contents.h"

struct module_store;
struct module;

struct module_search {
    char **paths; /* NULL-terminated, or NULL */
    bool debuginfod;
};

/* Fails for a folder that cannot be read, or a debuginfod that cannot be used. */
bool module_search_check(const struct module_search *search, GError **error);

/* `search` may be NULL. */
struct module_store *module_store_new(const char *profile_folder, const struct module_search *search);
void module_store_free(struct module_store *store);

/* Returns the same module for the same identity, whatever its path. Never fails, and reads no file. */
struct module *module_store_get(struct module_store *store, const char *path,
                                const struct module_identity *identity);

/* Stores the module if it is missing, and keeps nothing of it in memory. Safe beside other processes. */
bool module_harvest(struct module *module);

const char *module_path(const struct module *module);
const char *module_file_name(const struct module *module);
/* Why the module cannot be read (gone, changed since the run, damaged), as a sentence; or NULL. */
const char *module_problem(struct module *module);

/* The file that each kind of data came from, or NULL where the module has none. */
struct module_sources {
    const char *symbols, *unwind, *lines;
    bool has_all_symbols; /* false with only .dynsym */
};

struct module_sources module_sources(struct module *module);

/* Turns an offset in the file, inside an executable segment, into the address that the ELF file gives it. */
bool module_address_at(struct module *module, uint64_t file_offset, uint64_t *address);
/* NULL when the module has no unwind data. */
struct cfi_table *module_cfi(struct module *module);

typedef struct module_parts {
    uint16_t machine;
    GBytes *bytes[PART_COUNT]; /* decoded; NULL where absent */
    uint64_t addresses[PART_COUNT];
} ModuleParts;

/* Reads a set of PARTS_* anew on each call. Fails, with a module_problem(), unless all of it is intact. */
bool module_parts_init(struct module *module, unsigned wanted, struct module_parts *out);
void module_parts_deinit(struct module_parts *parts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ModuleParts, module_parts_deinit)

/* Reads them anew on each call, and the caller frees them. NULL if there are none, or they are damaged. */
static inline struct symbol_table *module_read_symbols(struct module *module) {
    g_auto(ModuleParts) parts = {0};
    bool found = module_parts_init(module, PARTS_SYMBOLS, &parts) && parts.bytes[PART_SYMBOLS];
    return found ? symbol_table_parse(parts.bytes[PART_SYMBOLS]) : NULL;
}

/* One value that a later stage keeps with the module, and that is freed with it. Not thread-safe. */
void *module_attachment(const struct module *module);
void module_attach(struct module *module, void *attachment, GDestroyNotify destroy);
