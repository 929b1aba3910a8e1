/*
 * A module's function symbols: sorted ranges that do not overlap, each with the best of its names, mangled
 * and without a version. The encoded form is the module's "symbols" part:
 *
 *     varint count
 *     count times: varint gap after the previous range, varint size
 *     count times: name, NUL
 *     the rest: the module's external DWARF, which the store encodes and this file only carries
 */
#pragma once

#include "symbolizer/elf/elf_file.h"

struct symbol_table;

/* A module stores only the first. The address of a thread's variable is its offset in the file's block of
 * them. */
enum symbol_kind { SYMBOLS_OF_CODE, SYMBOLS_OF_DATA, SYMBOLS_OF_THREADS };

/*
 * Merges the .symtab, .dynsym and MiniDebugInfo of a file and the .symtab of its debug file, which may be
 * NULL. Returns NULL if there are neither symbols nor external DWARF.
 */
GBytes *symbol_table_encode(const struct elf_file *file, const struct elf_file *debug_file,
                            enum symbol_kind kind, const GByteArray *external_dwarf);

/* Takes its own reference. Any bytes may be given; returns NULL if they are no table. */
struct symbol_table *symbol_table_parse(GBytes *encoded);
void symbol_table_free(struct symbol_table *table);

/* Returns a new reference to the encoded external DWARF, which may be empty. */
GBytes *symbol_table_external_dwarf(const struct symbol_table *table);

/* The name belongs to the table. NULL if no symbol covers the address. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);
