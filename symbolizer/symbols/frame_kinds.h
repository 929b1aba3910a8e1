/* Tells the user's code from libraries and runtimes, and an interpreter's plumbing from its real work. */
#pragma once

#include "symbolizer/analysis/result.h"

bool is_node_module(const char *file_name);

enum frame_owner native_owner(const char *module_path, const char *function, const char *file);
enum frame_owner script_owner(const char *file);

/* Whether a native function only dispatches calls inside Python or V8. */
bool is_plumbing(const char *function);
