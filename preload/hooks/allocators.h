/* Makes the hooks see an allocator other than libc's. */
#pragma once

#include <stdbool.h>

/* Call once, before there are threads, and after the next functions are known. */
void allocators_bind(void);
void allocators_unbind(void);
bool allocators_binding_was_refused(void);
