/*
 * Unwinding and naming both treat Node's own ELF files apart. A process says which they are, whatever their
 * names. The usual names serve for a profile from before it did, and for a libnode that came by `dlopen`.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "common/text.h"

static inline bool has_node_file_name(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return text_after(name, "libnode.") || !strcmp(name, "node") || !strcmp(name, "nodejs");
}
