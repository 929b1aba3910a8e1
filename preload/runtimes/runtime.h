/* What the preload knows of a language runtime. Each has a folder, and a line in `list.h`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All but `detect` may be NULL, and are called only in a process that has the runtime. */
struct runtime {
    /* Whether the program has this runtime in it. Both run before main. */
    bool (*detect)(void);
    void (*start)(void);
    /*
     * A name that its library exports, if dlopen can bring it. `start` then runs before the library's
     * constructors. `stop` runs after its destructors, and must end all use of the library.
     */
    const char *library_symbol;
    void (*stop)(void);
    bool hooks_allocator; /* that is linked into that library, through the runtime's own interface */
    /* In place of `start`, each time that `memtrack attach` begins and ends, on any thread. */
    void (*attach)(void);
    void (*detach)(void);
    /* After `attach`, in that thread, and in each other as it first records. It is called from inside a hook.
     */
    void (*saw_thread)(void);
    /* In the child, before its first record. */
    void (*after_fork)(void);
    /* After the program's call, for a path that the kernel could read. */
    void (*saw_open)(const char *path);
    void (*saw_readlink)(const char *path);
    /* As `exit` is called: the ticks at which the runtime began its own tear-down, or 0 if it has not. */
    uint64_t (*torn_down_since)(void);
    void (*before_unmap)(void);
    /* On the thread that has begun or ended a region. */
    void (*saw_region)(void);
    /* Whether a large writable reservation is the runtime's own. It warns if that hides something. */
    bool (*explains_reservation)(uint64_t caller);
};
