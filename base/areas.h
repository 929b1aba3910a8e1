/* The lines of /proc/PID/maps. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Its strings point into the text that it was read from. */
struct area {
    uint64_t start, end, offset;
    const char *protection;
    const char *identity; /* from the device on */
    const char *name;
    bool has_file;
    uint32_t kind; /* for the caller's own use */
};

/* Cuts up `maps`. A zeroed area stands at index 0, and another after the last, so each has two neighbours. */
GArray *areas_parse(char *maps);

static inline struct area *areas_first(const GArray *areas) { return (struct area *)areas->data + 1; }
/* The area that holds an address, or NULL. */
const struct area *areas_find(const GArray *areas, uint64_t address);

bool area_is_closed(const struct area *area);
/* These two look at the neighbours. The kernel joins like areas, so either can reach too far. */
bool area_is_arena(const struct area *area);
bool area_is_above_guard(const struct area *area);
