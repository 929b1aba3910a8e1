/* Makes the hooks see an allocator other than libc's, and warns where they cannot. */
#pragma once

/* Call once, before there are threads, and after the next functions are known. */
void allocators_bind(void);
