/* An ELF file made up in memory around loose sections, since libelf and libdw accept nothing less. Any thread
 * may make one. */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdint.h>

struct loose_section {
    const char *name;
    GBytes *bytes;
    uint64_t flags; /* SHF_* */
};

struct elf_wrapper {
    Elf *elf;
    void *image;
};

/*
 * The sections are numbered from 1. Takes their `bytes` over, and drops each once it is copied, so that
 * debug data is never in memory twice. Returns NULL when memory is short.
 */
struct elf_wrapper *elf_wrapper_new(uint16_t machine, struct loose_section *sections, size_t count);
void elf_wrapper_free(struct elf_wrapper *wrapper);
