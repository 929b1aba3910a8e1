/*
 * In a V8 that started without memtrack, all interpreted functions run the same code, so no return address
 * tells them apart. Each bytecode gets a made-up address instead, which is announced like code. The frames
 * are read at each capture, as a script's are.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Forgets all addresses. `data_offset` leads from the word in a frame to the first byte of its bytecode. */
bool v8_shared_interpreter_start(uint32_t data_offset);

/* For the bytecode that starts at `start`. With `is_new`, whatever was there before has gone. */
uint64_t v8_shared_interpreter_address(uint64_t start, bool is_new);
/* Any thread of the collector can call this. */
void v8_shared_interpreter_move(uint64_t from, uint64_t to);
