/*
 * The fullest table of symbols that a loaded object has: that of its file, that of its debug file, or else
 * the dynamic one. The files are mapped for a moment, and are not trusted.
 */
#pragma once

#include <link.h>

#include "preload/base.h"

struct symbol_file {
    struct range mapping;
    const Elf64_Sym *symbols;
    size_t count;
    const char *names; /* it ends in a NUL */
    size_t names_size;
    struct range code; /* the object's, in the process; from its first executable segment to its last */
};

/* Fails if the file cannot be read, or is not the one that was loaded. */
bool symbol_file_open(const struct link_map *object, struct symbol_file *out);
void symbol_file_close(struct symbol_file *file);

/* NULL for a symbol that the object does not define. */
const char *symbol_file_name(const struct symbol_file *file, const Elf64_Sym *symbol);
