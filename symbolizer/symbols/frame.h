/* A named place in the code, as every report shows it. It borrows its strings. */
#pragma once

#include <stdint.h>

#include "common/text.h"

enum frame_kind {
    FRAME_NATIVE,
    FRAME_JS,
    FRAME_PYTHON,
    FRAME_MARKER, /* no function: `[truncated]` and the like */
};

enum frame_owner {
    OWNER_USER,    /* the program's own code */
    OWNER_LIBRARY, /* node_modules, site-packages, third-party shared libraries */
    OWNER_RUNTIME, /* libc, the C++ and Rust standard libraries, Node, Python and their bundled modules */
};

struct frame {
    const char *label; /* as in folded output: `name`, `name (file:line)` or `module+0xoffset` */
    const char *name;
    const char *file;   /* or NULL */
    const char *module; /* the ELF file's name, or NULL */
    uint32_t line;      /* or 0 */
    enum frame_kind kind;
    enum frame_owner owner;
};

/* Whether its name is only `module+0xoffset`. */
static inline bool frame_is_unnamed(const struct frame *frame) {
    const char *rest = frame->module ? text_after(frame->name, frame->module) : NULL;
    return rest && text_after(rest, "+0x");
}
