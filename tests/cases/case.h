/* What the test programs share. tests/support/cases.py explains a case's opening comment. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A function that keeps its own frame and name, however the compiler optimizes. */
#if __has_attribute(noipa)
#define FRAME __attribute__((noipa))
#else
#define FRAME __attribute__((noinline))
#endif

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

__attribute__((noreturn)) static inline void fail(int line, const char *condition) {
    fprintf(stderr, "line %d: failed: %s\n", line, condition);
    _exit(1);
}

static inline void *need(void *pointer) {
    CHECK(pointer != NULL);
    return pointer;
}

/* Not through stdio, which would allocate a buffer. */
static inline void say_ok(void) { CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3); }
