/*
 * Brings a stopped process's roots to the search, those that explain most first: its globals, its threads,
 * libc's data, what its runtime's objects own, and last every other mapping. An allocator's free memory, dead
 * frames and memtrack's own memory are no roots.
 */
#pragma once

#include "symbolizer/scan/reach.h"

void roots_search(struct reach *reach, struct code_table *code, const struct profile_process *process);
