/* Reads another process, which may be running. `proc_id` is a name in /proc, and a pid here. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns how many bytes it could read. If that is none, errno says why. */
size_t remote_read_some(uint32_t proc_id, uint64_t address, void *out, size_t size);

static inline bool remote_read(uint32_t proc_id, uint64_t address, void *out, size_t size) {
    return remote_read_some(proc_id, address, out, size) == size;
}

/* The text of /proc/ID/NAME, or NULL. */
char *remote_file(uint32_t proc_id, const char *name);
/* A field of /proc/ID/stat, by its number in proc(5), from 4 on; or 0. */
uint64_t remote_stat(uint32_t proc_id, int field);
/* The letter of its state, or 0 if it has gone. */
char remote_state(uint32_t proc_id);
/* The ids, as uint32_t, of the threads that have not ended. */
GArray *remote_threads(uint32_t proc_id);
