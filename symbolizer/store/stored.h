/*
 * The file format of a stored module:
 *
 *     "MTMODULE"
 *     the parts, each encoded by itself
 *     the table
 *     u32 size of the table, u32 CRC-32 of the table      (little-endian)
 *
 * The table is a msgpack map:
 *
 *     version                            1
 *     build_id, file_size, modified_ns   the identity
 *     machine                            EM_*
 *     has_all_symbols                    1, or 0 if only the exported ones were found
 *     segments                           for each PT_LOAD: {offset, file_size, address, memory_size, flags}
 *     parts                              for each part: {name, origin, address, size, encoding, offset,
 *                                        encoded_size, crc}, as in `struct part`
 *
 * A part is "symbols" (symbol_table.h) or has the name of its ELF section. It is a zstd frame, except that
 * a section which was compressed already keeps its stream. A reader skips keys and parts that it does not
 * know, so other debug data (a dwz file, split units) can be added under new names in the same version.
 */
#pragma once

#include "symbolizer/store/contents.h"

/* Streams the parts to an empty file. Fails short of RLIMIT_FSIZE, and so raises no SIGXFSZ. */
bool stored_write(int fd, const struct contents *contents);

/* Reads the table only. Any bytes may be given; returns NULL if they are no module of this version. */
struct contents *stored_parse(struct source *source);
