/* Tells the user's code from libraries and runtimes, and an interpreter's plumbing from its real work. */
#pragma once

#include "symbolizer/symbols/frame.h"

/* What follows `node_modules/` or the like; NULL for a file of no installed package, and for NULL. */
const char *path_in_package(const char *path);

enum frame_owner native_owner(const char *module_path, const char *function, const char *file);
enum frame_owner script_owner(const char *file);

/* What the default view does with a frame. */
enum frame_role {
    ROLE_SHOWN,
    ROLE_PLUMBING,      /* it only dispatches calls inside Python or V8, and is left out */
    ROLE_IMPORT,        /* it loads modules; a run of these becomes one frame */
    ROLE_POOL_THREAD,   /* the loop of a thread in libuv's pool */
    ROLE_ENGINE_THREAD, /* the loop of one of V8's background threads */
};

enum frame_role native_role(const char *module_name, bool is_node, const char *function);
enum frame_role script_role(const char *file);

/* The root for a pool thread's stack, from the first function that does the work; NULL if it only passes it
 * on. */
const char *pool_work_root(const char *function);
