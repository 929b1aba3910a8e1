/* The preload's side of the pool calls in memtrack.h. */
#pragma once

#include "preload/memtrack.h"

extern const struct memtrack_pool_calls_ pool_calls;
