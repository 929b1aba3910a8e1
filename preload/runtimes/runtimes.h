/* Passes each call of `runtime.h` on to the runtimes that this process has. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* Call once, before main. */
void runtimes_start(void);
void runtimes_attach(void);
void runtimes_detach(void);
void runtimes_after_fork(void);
void runtimes_saw_open(const char *path);
void runtimes_saw_readlink(const char *path);
void runtimes_before_unmap(void);
void runtimes_saw_region(void);
/* For an object that dlopen has mapped, and not yet relocated. */
void runtimes_saw_loading(const struct link_map *object);
/* Whether the object is a runtime that sees to the allocator inside it. */
bool runtimes_have_allocator_in(const struct link_map *object);
bool runtimes_explain_reservation(uint64_t caller);
uint64_t runtimes_torn_down_since(void);
