/*
 * The running line of each JS frame. As V8 announces a piece of code, its table of lines is recorded: see
 * `common/runtimes/node/line_table.h`. A compiled frame's return address then says where it is. An
 * interpreted frame says so in one of its words, which the stack's capture keeps. Thread-safe.
 */
#pragma once

#include <link.h>

#include "preload/runtimes/node/v8_api.h"

/* Returns whether this V8's tables can be read. Call before main, and the rest only if they can. */
bool v8_lines_find(const struct link_map *object, const char *version);

/* Whether this version may keep no positions in Maglev, its middle tier. */
bool v8_lines_lack_middle_tier(const char *version);

/* Give it each event that adds a script's code. */
void v8_lines_see(const struct v8_code_event *event);
