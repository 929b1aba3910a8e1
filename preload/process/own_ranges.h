/* The anonymous memory that is memtrack's own, and so not the program's. It is mapped where nothing can be
 * recorded. */
#pragma once

#include "preload/base.h"

/* Call before memtrack maps anything. */
void own_ranges_init(void);
/* Gives each mapping once, and once more when it has been unmapped. Those come first. */
bool own_ranges_take(struct range *out, bool *is_mapped);
