/* Quantities as people type them. Nothing here allocates or depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `65536`, `64k`, `64 KiB`, `1.5MB`, in any letter case. kB, MB, GB and TB are powers of 1000, the rest of
 * 1024. */
bool parse_size(const char *text, uint64_t *bytes);

/* `1.5`, `1.5s`, `200 ms`, `2min`. A bare number is in seconds. */
bool parse_duration(const char *text, uint64_t *ns);
