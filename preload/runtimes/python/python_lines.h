/*
 * The running line of each Python frame. It is kept in a word of the frame's trampoline, and brought up to
 * date just before a capture, so it reaches the profile with the rest of the stack.
 *
 * A thread reads only its own frames, which cannot change or go away while it is inside a hook. So this works
 * with or without the GIL.
 */
#pragma once

#include "preload/base.h"

/* One evaluation of a frame. It lives on the native stack, above its trampoline. */
struct python_call {
    void *frame, *code;
    uint64_t *line_slot; /* set by the trampoline */
    uint64_t trampoline;
    struct python_call *caller;
    bool caller_is_current; /* the caller's line has been set since this call began */
};

extern THREAD_LOCAL struct python_call *python_innermost_call;

/* For `current_thread.before_capture`. */
void python_lines_update(uint64_t sp);

/* From 3.12 on, a frame lets go of its code before its evaluation returns. */
void python_lines_forget_code(void *trampoline);

/* For programs that swap parts of the native stack, where a call's record can be overwritten. */
void python_lines_stop(void);
/* Call once Python is finalizing, before it frees the frames of threads that are still running. */
void python_lines_await_readers(void);
void python_lines_after_fork(void);
