#include "symbolizer/symbols/native.h"

#include "symbolizer/elf/symbol_table.h"
#include "symbolizer/store/store.h"
#include "symbolizer/symbols/demangle.h"
#include "symbolizer/symbols/dwarf_index.h"

struct names {
    struct symbol_table *symbols; /* or NULL */
    struct dwarf_index *dwarf;    /* or NULL */
    GHashTable *demangled;        /* a string of those two, by its address -> a string of `strings` */
    GStringChunk *strings;
    GArray *scopes; /* scratch */
};

static void names_free(void *data) {
    struct names *names = data;
    g_clear_pointer(&names->symbols, symbol_table_free);
    g_clear_pointer(&names->dwarf, dwarf_index_free);
    g_hash_table_unref(names->demangled);
    g_string_chunk_free(names->strings);
    g_array_unref(names->scopes);
    g_free(names);
}

static struct names *names_of(struct module *module) {
    struct names *names = module_attachment(module);
    if (names) return names;
    names = g_new0(struct names, 1);
    names->demangled = g_hash_table_new(NULL, NULL);
    names->strings = g_string_chunk_new(16 << 10);
    names->scopes = g_array_new(false, false, sizeof(struct dwarf_scope));
    module_attach(module, names, names_free);

    /* Loaded apart, so that damage to one leaves the other. */
    names->symbols = module_read_symbols(module);
    g_autoptr(GBytes) external_dwarf =
        names->symbols ? symbol_table_external_dwarf(names->symbols) : g_bytes_new(NULL, 0);
    g_auto(ModuleParts) dwarf = {0};
    if (module_parts_init(module, PARTS_DWARF, &dwarf))
        names->dwarf = dwarf_index_new(&dwarf, external_dwarf);
    return names;
}

static const char *readable(struct names *names, const char *symbol) {
    char *name = g_hash_table_lookup(names->demangled, symbol);
    if (name) return name;
    g_autofree char *demangled = demangle(symbol);
    name = g_string_chunk_insert(names->strings, demangled);
    g_hash_table_insert(names->demangled, (char *)symbol, name);
    return name;
}

/*
 * The symbol is preferred to DWARF's name, since it is the public alias. A cold piece has only an internal
 * one, so it takes the symbol at its function's entry.
 */
static const char *function_symbol(const struct names *names, uint64_t address, uint64_t entry) {
    if (!names->symbols) return NULL;
    const char *symbol = symbol_table_find(names->symbols, address);
    if (!entry || (symbol && !strstr(symbol, ".cold"))) return symbol;
    const char *at_entry = symbol_table_find(names->symbols, entry);
    return at_entry ? at_entry : symbol;
}

void native_frames_at(struct module *module, uint64_t address, GArray *out) {
    struct names *names = names_of(module);
    GArray *scopes = g_array_set_size(names->scopes, 0);
    uint64_t entry = names->dwarf ? dwarf_index_find(names->dwarf, address, scopes) : 0;
    if (!scopes->len) g_array_append_vals(scopes, &(struct dwarf_scope){0}, 1);

    struct dwarf_scope *function = &g_array_index(scopes, struct dwarf_scope, 0);
    const char *symbol = function_symbol(names, address, entry);
    if (symbol) function->name = symbol;
    if (!function->name || !function->name[0]) return;

    for (size_t i = 0; i < scopes->len; i++) {
        const struct dwarf_scope *scope = &g_array_index(scopes, struct dwarf_scope, i);
        if (!scope->name || !scope->name[0]) continue;
        struct native_frame frame = {readable(names, scope->name), scope->file, scope->line, scope->shape};
        g_array_append_val(out, frame);
    }
}

bool native_lacked_split_unit(const struct module *module) {
    const struct names *names = module_attachment(module);
    return names && names->dwarf && dwarf_index_lacked_split_unit(names->dwarf);
}
