/*
 * Changes what loaded objects take a function's name to mean. Each write makes its page writable for a
 * moment, so two threads must not call these at once. They return false if that was refused.
 */
#pragma once

#include "preload/process/symbols.h"

/* For dlsym, and for every binding that the loader has yet to make. */
bool rebind_export(struct symbol symbol, const void *function);

/*
 * Has the loader call `start` just before an object's constructors, and `stop` after its destructors. The
 * object must not be relocated yet. Each of the two must call the object's own function, which this gives
 * back.
 */
struct object_ends {
    void (*start)(int count, char **arguments, char **environment);
    void (*stop)(void);
};
bool rebind_ends(const struct link_map *object, struct object_ends ends, struct object_ends *own);

/* A zeroed one changes nothing. */
struct rebinding {
    const void *from, *to;
    bool spares_unbound; /* calls that the loader has yet to bind */
};

/* For an object's own calls and pointers, bound yet or not. `choose` is asked about each name. */
bool rebind_imports(const struct link_map *object, struct rebinding (*choose)(const char *name));

/* The same for those that lead into `targets`, which is much faster. */
bool rebind_imports_within(const struct link_map *object, struct range targets,
                           struct rebinding (*choose)(const char *name));

/* For the words of an object's own data, whatever put the pointer there. */
bool rebind_pointers(const struct link_map *object, struct rebinding change);

/*
 * Makes this library's calls skip whatever else interposes libc: ThreadSanitizer takes a clone for a fork,
 * and libfaketime would move the clock. Call it before any other work; only the first call does anything.
 */
void rebind_own_calls_to_libc(void);
