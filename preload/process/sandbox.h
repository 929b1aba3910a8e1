/*
 * Keeps memtrack's system calls within what the program has allowed itself with seccomp. Each filter that is
 * seen being installed is copied, and run before every call of memtrack's. A filter of one thread is obeyed
 * in all. Forked children inherit the copies, and executed programs get them in a variable.
 *
 * A filter that the program installs without libc is not seen, but the collector can count a thread's
 * filters. So slow work asks it first. Under such a filter memtrack makes only the calls that glibc's malloc
 * makes.
 */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stdint.h>

#define SANDBOX_VARIABLE "MEMTRACK_SECCOMP"

/* Takes over the filters of the program that executed this one. Call it before any system call. */
void sandbox_inherit(char *const *environment);

/* Counts the filters that the process started with, which are taken to allow what memtrack needs. */
void sandbox_count_inherited(void);

/* Call these around an attempt to install a filter. `installed` is NULL if it failed. */
void sandbox_change_begin(void);
void sandbox_change_end(const struct sock_fprog *installed);

/* The filter that SECCOMP_MODE_STRICT amounts to. */
extern const struct sock_fprog sandbox_strict_mode;

/* For a call that libc is to make for memtrack. */
bool sandbox_allows(long number, long first_argument);

/* Why memory could not be mapped: SYS_REFUSED or -ENOMEM. */
int sandbox_mapping_error(void);

/* Asks the collector for filters that were not seen, unless it was asked within the last few milliseconds. */
void sandbox_check(void);
void sandbox_check_now(uint64_t patience_ms);

enum { SANDBOX_PATIENCE_MS = 500 };

/* The entry for the environment of a program to be executed. It is kept up to date in place. */
char *sandbox_entry(void);

void sandbox_after_fork(void);
