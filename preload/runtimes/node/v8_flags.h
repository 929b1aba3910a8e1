/*
 * Changes V8's flags without changing their hash.
 *
 * V8 hashes every flag that differs from its default, and refuses a code cache or a start-up snapshot that
 * was made under another hash. It hashes again whenever the program sets a flag. So a flag that memtrack
 * changes is made its own default, in the table where V8 describes its flags. Nothing exports that table: it
 * is found by its shape.
 *
 * Change flags only once V8 has worked out what the user's flags imply. Those then count as they do alone,
 * and memtrack's imply nothing, so each flag that they need must be named. Names are written with `_`. For
 * one thread, while no isolate runs.
 */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* Looks for the table in the object that holds V8. The rest may be called only if this returned true. */
bool v8_flags_find(const struct link_map *object);

/* Whether V8 has worked out the implications. */
bool v8_flags_are_settled(void);

/* False or 0 for a flag that this V8 does not have. */
bool v8_flag_is_on(const char *name);
uint64_t v8_flag_size(const char *name);

/* These leave alone a flag that this V8 does not have. `text` must last. */
void v8_flag_set(const char *name, bool on);
void v8_flag_set_number(const char *name, int value);
void v8_flag_set_text(const char *name, const char *text);
