/*
 * What not every C library has, or not in libc itself. Linking to these would need glibc 2.34. Before that
 * they are in libpthread and libdl, which memtrack must not bring into a program that does without them.
 */
#pragma once

#include <dlfcn.h>
#include <pthread.h>

#include "preload/base.h"

/* A function is NULL if its library was not loaded at start-up. */
extern HIDDEN struct libc {
    const char *single_threaded;
    __typeof__(&pthread_create) thread_create;
    __typeof__(&pthread_detach) thread_detach;
    __typeof__(&pthread_getcpuclockid) thread_clock;
    __typeof__(&pthread_key_create) key_create;
    __typeof__(&pthread_getspecific) key_get;
    __typeof__(&pthread_setspecific) key_set;
    __typeof__(&dlsym) dlsym;
    __typeof__(&dlerror) dlerror;
} libc;

/* Call once, before there are threads or under the loader's lock. */
void libc_find(void);

/* Never true on musl or before glibc 2.32, which do not tell. */
INLINE bool is_single_threaded(void) { return *libc.single_threaded; }

/* Like strerror, but it neither allocates nor locks. NULL for an unknown number. */
const char *libc_error_text(int number);
