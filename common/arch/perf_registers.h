/* The numbers that perf_event_open gives to the registers of `enum register_slot`. */
#pragma once

#include "common/registers.h"

enum { PERF_NO_REGISTER = -1 };

#if defined(__x86_64__)
enum { PERF_LINK_REGISTER = PERF_NO_REGISTER };
static const int perf_register_of_slot[REGISTER_COUNT] = {6, 1, 20, 21, 22, 23, 7, 8};
#elif defined(__aarch64__)
enum { PERF_LINK_REGISTER = 30 };
static const int perf_register_of_slot[REGISTER_COUNT] = {29, -1, -1, -1, -1, -1, 31, 32};
#endif
