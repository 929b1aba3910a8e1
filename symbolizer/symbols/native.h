/* Names for addresses in ELF modules. Not thread-safe: naming runs on one thread, after unwinding. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "symbolizer/store/store.h"
#include "symbolizer/symbols/frame.h"

/* The strings belong to the module. They are bytes from a file, and need not be UTF-8. */
struct native_frame {
    const char *name; /* demangled */
    const char *file; /* or NULL */
    uint32_t line;    /* or 0 */
    enum function_shape shape;
};

/*
 * Appends the `struct native_frame`s at an ELF address to `out`: first the function, then each function
 * inlined into it. Appends nothing if the address has no name. For a return address, pass it less one.
 */
void native_frames_at(struct module *module, uint64_t address, GArray *out);

/* A short form of a demangled name for display, without parameters or long template arguments. */
char *native_name_shorten(const char *name);

/* Whether frames that were asked for may lack their inlined calls, for want of a .dwo or .dwp file. */
bool native_lacked_split_unit(const struct module *module);
