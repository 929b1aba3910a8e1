/* Tells the user's code from libraries and runtimes, and a runtime's plumbing from its real work.
 * Thread-safe. */
#pragma once

#include "symbolizer/runtimes/runtime.h"

/* What follows a folder of installed packages; NULL for a file of no package, and for NULL. */
const char *path_in_package(const char *path);

enum frame_owner native_owner(const char *module_path, const char *function, const char *file);

/* `*runtime` is the one whose own file the module is, or NULL. It becomes the one that gave the role. */
enum frame_role native_role(const char *module_name, const char *function, const struct runtime **runtime);

/* The root for a pool thread's stack, from the first function that does the work; NULL if it only passes it
 * on. */
const char *pool_work_root(const char *function);

bool is_runtime_wrapper(const char *function);
bool is_heap_bookkeeper(const char *function);

/* Whether a runtime reports the blocks of the allocator that is linked into this file. */
bool runtime_sees_allocator_in(const char *module_name);

/* Whether it is the ending, with its dot, of a source file in a runtime's language. */
bool is_script_ending(const char *ending);
