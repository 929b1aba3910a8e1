#pragma once

#include "preload/base.h"

/* The hook for malloc, entered without a look at the bytes that are left to the thread's next pick. */
HIDDEN void *malloc_without_skip(size_t size);
