/*
 * Where and about when a process's stacks pass through generated code. It errs only by holding more. Times
 * are CLOCK_MONOTONIC nanoseconds.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct needed_code;

/* The times that lie in [from, to] are told apart best. */
struct needed_code *needed_code_new(uint64_t from, uint64_t to);
void needed_code_free(struct needed_code *needed);

/* Two times with the same step count as one. */
uint8_t needed_code_step(const struct needed_code *needed, uint64_t time);
void needed_code_add(struct needed_code *needed, uint64_t address, uint64_t time);
bool needed_code_overlaps(const struct needed_code *needed, uint64_t start, uint64_t size, uint64_t from,
                          uint64_t until);
