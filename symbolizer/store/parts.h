/* What the later stages need of a module, beyond store.h. */
#pragma once

#include "symbolizer/elf/symbol_table.h"
#include "symbolizer/store/contents.h"
#include "symbolizer/store/store.h"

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
