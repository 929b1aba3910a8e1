/* Hands out trampolines, each with its perf map line. They are never reused, so a name holds for all time. */
#pragma once

#include "preload/base.h"
#include "preload/runtimes/python/python_api.h"

typedef void *(*python_trampoline)(void *thread_state, void *frame, int throwing, python_evaluator target,
                                   uint64_t **line_slot, uint64_t line_word);

/* Both need the GIL, where there is one, and return NULL on failure. */
python_trampoline python_trampoline_for(void *code);
python_trampoline python_trampoline_named(const char *function, const char *file);

/* `on_release` gets the trampoline of each code object that is being destroyed. */
bool python_trampolines_init(void (*on_release)(void *trampoline));
void python_trampolines_after_fork(void);
