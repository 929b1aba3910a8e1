/*
 * V8's deoptimizer is one builtin that calls out twice. The first call allocates with the stack whole. Then
 * the builtin drops the optimized frame, with the link to its caller, and calls again. Searching for the rest
 * of the chain would find the records that earlier calls left in the caller's unused slots.
 */
#pragma once

#include "symbolizer/runtimes/runtime.h"

extern const struct deoptimizer v8_deoptimizer;
