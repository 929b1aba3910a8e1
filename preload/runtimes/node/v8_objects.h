/*
 * Samples the objects of V8's heap by bytes, and records each one's birth and death and each collection.
 *
 * V8's sampling heap profiler registers an observer that V8 calls every so many allocated bytes. memtrack
 * starts that profiler, gives its observer methods of its own, and makes V8 forget that it was started. So
 * the program can still start the real one, and `Array.prototype.shift` keeps the fast path that V8 would
 * switch off for it. A weak handle on each sampled object tells of its death, and keeps nothing alive.
 */
#pragma once

#include <stdbool.h>

/* Call before main. Returns whether this V8 has what is needed. */
bool v8_objects_find(long v8_major);
/* Call on the isolate's thread, whose end also ends its objects. Returns false if V8 is not as expected. */
bool v8_objects_sample(void *isolate);

/* Sets the flags that a census needs, if the run takes any. Call when `v8_flag_set` may be. */
void v8_objects_prepare(void);
/* The same for an isolate that an earlier attachment may have sampled. It warns of a failure. */
void v8_objects_resume(void *isolate);
