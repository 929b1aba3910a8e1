/* A named place in the code, as every report shows it. It borrows its strings. */
#pragma once

#include <stdint.h>

#include "common/text.h"

enum frame_kind {
    FRAME_NATIVE,
    FRAME_SCRIPT, /* in a runtime's language */
    FRAME_MARKER, /* no function: `[truncated]` and the like */
};

enum frame_owner {
    OWNER_USER,    /* the program's own code */
    OWNER_LIBRARY, /* installed packages, third-party shared libraries */
    OWNER_RUNTIME, /* libc, the C++ and Rust standard libraries, language runtimes and their own modules */
};

/* What the default view does with a frame. */
enum frame_role {
    ROLE_SHOWN,
    ROLE_PLUMBING,      /* it only dispatches calls inside a runtime, and is left out */
    ROLE_IMPORT,        /* it loads modules; a run of these becomes one frame */
    ROLE_POOL_THREAD,   /* the loop of a thread in a runtime's pool */
    ROLE_ENGINE_THREAD, /* the loop of one of a runtime's background threads */
};

/* What a native function's debug data says that it returns. */
enum function_shape {
    SHAPE_UNKNOWN,
    SHAPE_GIVES_MEMORY, /* `void *`, for a size */
    SHAPE_GIVES_POINTER,
    SHAPE_OTHER,
};

/* How reports show the frames of one language. */
struct language {
    const char *id;    /* the `kind` in JSON, and the class in SVG and HTML */
    const char *title; /* in a legend */
    const char *page_colour, *svg_colour, *svg_user_colour;
    const char *const *source_endings;
    const char *const *anonymous_names; /* of functions that have none of their own; or NULL */
};

struct frame {
    const char *label; /* as in folded output: `name`, `name (file:line)` or `module+0xoffset` */
    const char *name;
    const char *file;   /* or NULL */
    const char *module; /* the ELF file's name, or NULL */
    uint32_t line;      /* or 0 */
    enum frame_kind kind;
    enum frame_owner owner;
    const struct language *language; /* of a FRAME_SCRIPT; otherwise NULL */
    enum function_shape shape;
    bool is_wrapper;   /* its memory is charged to its caller */
    bool is_remainder; /* a marker for memory that belongs to no site */
};

static inline const char *frame_kind_name(const struct frame *frame) {
    return frame->language ? frame->language->id : frame->kind == FRAME_MARKER ? "marker" : "native";
}

/* Whether its name is only `module+0xoffset`. */
static inline bool frame_is_unnamed(const struct frame *frame) {
    const char *rest = frame->module ? text_after(frame->name, frame->module) : NULL;
    return rest && text_after(rest, "+0x");
}
