/* Every symbol that the library interposes. Define HOOK(name) first. */

/* clang-format off */
HOOK(malloc) /* first, where its stub finds the next one */
HOOK(calloc)
HOOK(realloc)
HOOK(reallocarray)
HOOK(posix_memalign)
HOOK(aligned_alloc)
HOOK(memalign)
HOOK(valloc)
HOOK(pvalloc)
HOOK(free)

#define NEW(name, is_aligned) HOOK(name)
#define DELETE(name) HOOK(name)
#include "preload/hooks/operator_list.h"

HOOK(mmap)
HOOK(mmap64)
HOOK(mremap)
HOOK(mprotect)
HOOK(pkey_mprotect)
HOOK(munmap)

/* The hooks above are those that see memory, for deepbind.c. Those before mmap see the heap. */

HOOK(sbrk)
HOOK(__sbrk)
HOOK(brk)
HOOK(shmat)
HOOK(shmdt)

HOOK(dlopen)

HOOK(execve)
HOOK(execv)
HOOK(execvp)
HOOK(execvpe)
HOOK(execl)
HOOK(execlp)
HOOK(execle)
HOOK(fexecve)
HOOK(execveat)
HOOK(posix_spawn)
HOOK(posix_spawnp)
HOOK(system)
HOOK(popen)

HOOK(on_exit)
HOOK(__cxa_atexit)
HOOK(exit)
HOOK(_exit)
HOOK(_Exit)
HOOK(wait)
HOOK(waitpid)
HOOK(wait3)
HOOK(wait4)
HOOK(waitid)
HOOK(unshare)
HOOK(setns)
HOOK(pthread_setname_np)
HOOK(prctl)
HOOK(sigaltstack)
HOOK(syscall)

HOOK(__asan_default_options)

HOOK(access)
HOOK(open)
HOOK(open64)
HOOK(fopen)
HOOK(fopen64)
HOOK(readlink)

#if ON_MUSL
HOOK(__libc_start_main)
#define ALLOCATING(name) HOOK(name)
#include "preload/hooks/musl/allocating_list.h"
#endif
/* clang-format on */

#undef HOOK
