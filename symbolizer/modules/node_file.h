/* Tells Node's own ELF file by its name. Unwinding and naming both treat V8's code apart. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "common/text.h"

static inline bool is_node_module(const char *file_name) {
    return text_after(file_name, "libnode.") || !strcmp(file_name, "node") || !strcmp(file_name, "nodejs");
}
