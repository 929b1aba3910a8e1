/* Names code locations, and keeps each distinct frame once in a result. For one thread. */
#pragma once

#include "symbolizer/analysis/result.h"
#include "symbolizer/runtimes/classify.h"
#include "symbolizer/unwind/code.h"
#include "symbolizer/unwind/stack_table.h"

struct named_frame {
    uint32_t frame; /* an index into the result's frames */
    enum frame_role role;
    const struct runtime *runtime; /* that gave it a role */
};

struct namer;

/* `search_paths` ends in NULL, or is NULL. */
struct namer *namer_new(const struct code_table *code, char **search_paths, struct result *result);
void namer_free(struct namer *namer);

/* A node's frames, outermost first. They last until the next call. Counts named and unnamed locations. */
const struct named_frame *namer_frames(struct namer *namer, const struct stack_node *node, size_t *count);

bool namer_is_script(struct namer *namer, const struct stack_node *node);
uint32_t namer_marker(struct namer *namer, const char *label);

/* Whether a location that has been named got no name but its address. */
bool namer_lacks_name(const struct namer *namer, uint32_t location);
