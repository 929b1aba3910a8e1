/*
 * The headers of a 64-bit little-endian ELF file. Any bytes may be given. libelf is not used for this,
 * since it maps the file or keeps every section that it has read.
 */
#pragma once

#include <elf.h>

#include "common/module_key.h"
#include "symbolizer/elf/source.h"

typedef struct elf_file {
    struct source *source;
    struct module_identity identity;
    uint16_t machine;
    Elf64_Phdr *segments;
    size_t segment_count;
    Elf64_Shdr *sections;
    size_t section_count;
    GBytes *section_names; /* or NULL */
    bool cut_short;        /* the section table lies beyond the end */
} ElfFile;

/* Takes its own reference. Returns NULL if the source is no such file. */
struct elf_file *elf_file_parse(struct source *source);
/* Also returns NULL if the file cannot be opened. */
struct elf_file *elf_file_open(const char *path);
void elf_file_free(struct elf_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

/* These find only sections whose bytes are in the file, and return NULL otherwise. */
const Elf64_Shdr *elf_file_section(const struct elf_file *file, const char *name);
const Elf64_Shdr *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
/* Returns NULL if `section` is NULL, empty or unreadable. */
GBytes *elf_file_read(const struct elf_file *file, const Elf64_Shdr *section);

/* The string at an offset of a string table, or NULL. `table` may be NULL. */
const char *elf_string_at(GBytes *table, uint64_t offset);
