/*
 * A module's function symbols: sorted ranges that do not overlap, each with the best of its names, mangled
 * and without a version. The encoded form is the module's "symbols" part:
 *
 *     varint count
 *     count times: varint gap after the previous range, varint size
 *     count times: name, NUL
 */
#pragma once

#include "symbolizer/modules/elf_file.h"

struct symbol_table;

/* Merges the .symtab and .dynsym of a file and of its debug file, which may be NULL. NULL if none. */
GBytes *symbol_table_encode(const struct elf_file *file, const struct elf_file *debug_file);

/* Takes its own reference. Any bytes may be given; returns NULL if they are no table. */
struct symbol_table *symbol_table_parse(GBytes *encoded);
void symbol_table_free(struct symbol_table *table);

/* The name belongs to the table. NULL if no symbol covers the address. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);
