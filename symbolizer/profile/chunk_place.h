/* One copy of a chunk, and where its bytes are. The index that holds it owns the path and the bytes. */
#pragma once

#include "common/chunk.h"

struct chunk {
    struct chunk_header header;
    const char *path; /* NULL for a segment that was copied from a ring */
    union {
        uint64_t offset; /* of the frame */
        uint8_t *bytes;
    };
    bool is_folded;  /* its header then has the kind of the segment that it stands for */
    uint32_t copies; /* this one and those after it that hold the same segment; 0 in those */
};

/* Whether it holds the metadata that the collector wrote. */
static inline bool chunk_is_collectors(const struct chunk *chunk) {
    return chunk->header.kind == LANE_METADATA && chunk->header.stream == COLLECTOR_STREAM;
}
