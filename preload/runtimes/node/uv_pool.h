/*
 * Records which call queues each piece of work for libuv's thread pool, and which thread takes it.
 *
 * In a Node that is one executable, calls into libuv cannot be interposed. Its calls to libc can, and all
 * work passes through static lists under one mutex. So this watches how those lists change while that is
 * held. If the pool does not start as expected, nothing is recorded.
 */
#pragma once

/* Call before main. */
void uv_pool_watch(void);
