/* Which C library this is compiled for, and the kernel's constants that older headers lack. */
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>

/* musl defines no macro of its own. Test this with `if` where the code compiles for both. */
#ifdef __GLIBC__
#define ON_MUSL 0
#else
#define ON_MUSL 1
#endif

/* A process can load only the library that was built for its C library. */
enum libc_kind { LIBC_UNKNOWN, LIBC_GLIBC, LIBC_MUSL };
#define OWN_LIBC (ON_MUSL ? LIBC_MUSL : LIBC_GLIBC)

#define LIBRARY_NAME "libmemtrack.so"
/* The library for musl is in this folder, which is beside the library for glibc. */
#define MUSL_FOLDER "musl/"

#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif
