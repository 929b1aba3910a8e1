/* The part of CPython's C API that the preload uses. It is found at run time, so no headers are needed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "preload/base.h"

typedef void *(*python_evaluator)(void *thread_state, void *frame, int throwing);

struct python_api {
    int minor; /* of version 3 */

    python_evaluator default_evaluator;
    void *(*main_interpreter)(void);
    python_evaluator (*get_evaluator)(void *interpreter);
    void (*set_evaluator)(void *interpreter, python_evaluator evaluator);
    int (*add_audit_hook)(int (*hook)(const char *event, void *arguments, void *data), void *data);
    int (*is_finalizing)(void);
    void *(*thread_state)(void);
    int (*enter_recursive_call)(const char *where);
    void (*leave_recursive_call)(void);

    ssize_t (*request_extra)(void (*release)(void *));
    int (*get_extra)(void *code, ssize_t index, void **out);
    int (*set_extra)(void *code, ssize_t index, void *extra);
    int (*line_at)(void *code, int offset);

    void *(*get_attribute)(void *object, const char *name);
    void *(*encode)(void *string, const char *encoding, const char *errors);
    char *(*bytes_data)(void *bytes);
    void (*drop_reference)(void *object); /* takes NULL too */
    void (*fetch_error)(void **type, void **value, void **traceback);
    void (*restore_error)(void *type, void *value, void *traceback);

    /* NULL in versions that lack them. */
    int (*location_at)(void *code, int offset, int *line, int *column, int *end_line, int *end_column);
    int (*frame_offset)(void *frame);
    const size_t *code_type;
    size_t native_calls_offset; /* in a thread state; 0 in versions that keep no such count */
};

extern HIDDEN struct python_api python;

/* Returns false if the version is not known, or a function is missing. */
bool python_api_load(const char *version);

/* 3.12 and 3.13 count native calls against a fixed limit. Call with the GIL. */
void python_find_native_call_counter(void);

/* From 3.14 on, the low bits of the pointer are tags. */
static inline void *python_frame_code(const void *frame) {
    return (void *)(((const uintptr_t *)frame)[python.minor >= 12 ? 0 : 4] & ~(uintptr_t)3);
}

/* The offset of the running instruction, in bytes. Reads memory and nothing else, so it needs no GIL. */
int python_frame_offset(void *frame, const void *code);
int python_line_at(void *code, int offset);
