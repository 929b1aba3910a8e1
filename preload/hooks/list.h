/*
 * Every symbol that the library interposes. Define the macros that you need, then include this file.
 *
 * CAPTURING(name, arguments): an entry stub adds the caller's registers as a last argument, and calls
 *     `hook_<name>`.
 * BEFORE(name): a stub calls `before_<name>` with the same arguments, then jumps to the function that it
 *     returns. For functions that look at their return address, or that can return twice.
 * PLAIN(name): an ordinary C function.
 * CALLBACK(name, arguments): like CAPTURING, but handed to a runtime or bound by hand, and not exported.
 */
#ifndef CAPTURING
#define CAPTURING(name, arguments) PLAIN(name)
#endif
#ifndef BEFORE
#define BEFORE(name) PLAIN(name)
#endif
#ifndef CALLBACK
#define CALLBACK(name, arguments)
#endif
#ifndef PLAIN
#define PLAIN(name)
#endif

/* clang-format off */
CAPTURING(malloc, 1) /* first, where its stub finds the next one */
CAPTURING(calloc, 2)
CAPTURING(realloc, 2)
CAPTURING(reallocarray, 3)
CAPTURING(posix_memalign, 3)
CAPTURING(aligned_alloc, 2)
CAPTURING(memalign, 2)
CAPTURING(valloc, 1)
CAPTURING(pvalloc, 1)
PLAIN(free)

#define NEW(name, is_aligned) CAPTURING(name, 3)
#define DELETE(name) PLAIN(name)
#include "preload/hooks/operator_list.h"

CAPTURING(mmap, 6)
CAPTURING(mmap64, 6)
CAPTURING(mremap, 5)
CAPTURING(mprotect, 3)
CAPTURING(pkey_mprotect, 4)
PLAIN(munmap)

/* The hooks above are those that see memory, for deepbind.c. Those before mmap see the heap. */

CAPTURING(sbrk, 1)
CAPTURING(__sbrk, 1)
CAPTURING(brk, 1)
CAPTURING(shmat, 3)
PLAIN(shmdt)

BEFORE(dlopen)

PLAIN(execve)
PLAIN(execv)
PLAIN(execvp)
PLAIN(execvpe)
PLAIN(execl)
PLAIN(execlp)
PLAIN(execle)
PLAIN(fexecve)
PLAIN(execveat)
PLAIN(posix_spawn)
PLAIN(posix_spawnp)
PLAIN(system)
PLAIN(popen)

BEFORE(on_exit)
BEFORE(__cxa_atexit)
PLAIN(_exit)
PLAIN(_Exit)
PLAIN(wait)
PLAIN(waitpid)
PLAIN(wait3)
PLAIN(wait4)
PLAIN(waitid)
PLAIN(unshare)
PLAIN(setns)
PLAIN(pthread_setname_np)
PLAIN(prctl)
PLAIN(sigaltstack)
BEFORE(syscall)

PLAIN(__asan_default_options)

PLAIN(access)
PLAIN(open)
PLAIN(open64)
PLAIN(fopen)
PLAIN(fopen64)
PLAIN(readlink)

CALLBACK(python_malloc, 2)
CALLBACK(python_calloc, 3)
CALLBACK(python_realloc, 3)
CALLBACK(pool_alloc, 2)

#define ENTRY(name, kind, roles) CALLBACK(entry_##name, 6)
#include "preload/hooks/entry_list.h"
#undef ENTRY
/* clang-format on */

#undef CAPTURING
#undef BEFORE
#undef CALLBACK
#undef PLAIN
