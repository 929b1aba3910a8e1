/* A hash table whose keys are 64-bit numbers, cast to pointers. GLib's own hash would drop their upper half.
 */
#pragma once

#include <glib.h>

#include "common/hash.h"

static inline guint wide_key_hash(const void *key) { return (guint)hash_index((uintptr_t)key, 32); }

static inline GHashTable *wide_key_table_new(void) { return g_hash_table_new(wide_key_hash, NULL); }
