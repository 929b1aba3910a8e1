/* The dynamic symbols of a file, from another process's memory, since the file itself may have been replaced.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct remote_symbols RemoteSymbols;

/* `start` is where the file's first page is mapped. NULL if it has none, or is for another machine. */
struct remote_symbols *remote_symbols_read(uint32_t pid, uint64_t start);
void remote_symbols_free(struct remote_symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RemoteSymbols, remote_symbols_free)

/* The address of a function that the file defines, or 0. */
uint64_t remote_symbols_find(const struct remote_symbols *symbols, const char *name);
