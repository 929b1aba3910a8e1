/*
 * A module's table of contents: its identity, its segments, and where each of its parts lies. It has the
 * same shape for an ELF file (harvest.h) and for a stored module (stored.h), and keeps those files open.
 */
#pragma once

#include "common/module_key.h"
#include "symbolizer/elf/part.h"

enum part_kind {
    PART_SYMBOLS, /* see symbol_table.h; the others are ELF sections */
    PART_EH_FRAME,
    PART_EH_FRAME_HDR,
    PART_DEBUG_FRAME,
    PART_DEBUG_INFO,
    PART_DEBUG_ABBREV,
    PART_DEBUG_LINE,
    PART_DEBUG_LINE_STR,
    PART_DEBUG_STR,
    PART_DEBUG_STR_OFFSETS,
    PART_DEBUG_ADDR,
    PART_DEBUG_RANGES,
    PART_DEBUG_RNGLISTS,
    PART_COUNT
};

/* Sets of parts, as bit masks. */
enum {
    PARTS_ALL = (1 << PART_COUNT) - 1,
    PARTS_SYMBOLS = 1 << PART_SYMBOLS,
    PARTS_UNWIND = 1 << PART_EH_FRAME | 1 << PART_EH_FRAME_HDR | 1 << PART_DEBUG_FRAME,
    PARTS_DWARF = PARTS_ALL & ~PARTS_SYMBOLS & ~PARTS_UNWIND,
};

/* A PT_LOAD. */
struct load_segment {
    uint64_t offset, file_size, address, memory_size, flags;
};

typedef struct contents {
    struct module_identity identity;
    uint16_t machine;
    bool has_all_symbols; /* and not only the exported ones */
    GArray *segments;     /* struct load_segment */
    struct part parts[PART_COUNT];
} Contents;

struct contents *contents_new(void);
void contents_free(struct contents *contents);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Contents, contents_free)

const char *part_name(enum part_kind kind);
