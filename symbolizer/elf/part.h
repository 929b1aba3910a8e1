/*
 * A run of bytes in a source, which may be compressed: a section of an ELF file, or a piece of a stored
 * module. Whoever holds a part says whether it owns the source and the origin. Any thread may load one.
 */
#pragma once

#include "symbolizer/elf/source.h"

/* The numbers are part of the stored format. */
enum part_encoding { ENCODING_PLAIN = 0, ENCODING_ZLIB = 1, ENCODING_ZSTD = 2 };

struct part {
    struct source *source; /* NULL if the module lacks this part */
    uint64_t offset, encoded_size;
    enum part_encoding encoding;
    uint64_t size;    /* once decoded */
    uint64_t address; /* of a section that is loaded */
    bool has_crc;
    uint32_t crc; /* of the encoded bytes */
    char *origin; /* the path of the ELF file that it came from */
};

/* Whether the part lies in its source, and claims a size that its encoded bytes can have. */
bool part_is_plausible(const struct part *part);
/* Returns the decoded bytes, or NULL if the part is absent or damaged. */
GBytes *part_load(const struct part *part);
