/* What the preload uses of CPython. It is found at run time, so no headers are needed. */
#pragma once

#include <sys/types.h>

#include "preload/process/symbols.h"

#define FIELD(type, object, offset) (*(type *)((uintptr_t)(object) + (offset)))

/* Offsets in the structures of one version, from its headers. 0 is none, unless it says otherwise. */
struct python_layout {
    /* In a thread state. `c_frame` leads to a record that each run of the interpreter keeps on the C stack.
     */
    uint8_t frame, c_frame, thread_id;
    /* In that record. */
    uint8_t outer_c_frame, frame_of_c_frame;
    /* In a frame. `code` can be 0. */
    uint8_t caller, code, position, owner, is_entry;
    uint16_t locals;
};

/* `PyMemAllocatorEx` */
struct python_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
};

/* `PyObjectArenaAllocator` */
struct python_arena_allocator {
    void *context;
    void *(*map)(void *context, size_t size);
    void (*unmap)(void *context, void *arena, size_t size);
};

struct python_api {
    int minor; /* of version 3 */
    bool is_free_threaded, is_debug_build;
    const struct link_map *object;
    struct python_layout layout;
    size_t header_bytes; /* of an object; its type is the last word */

    /* These read memory and nothing else, so they need no GIL. */
    int (*is_initialized)(void);
    int (*is_finalizing)(void);
    void *(*threads_state)(void); /* the calling thread's, or NULL */
    void *(*running_state)(void); /* before 3.12, that of whichever thread has the GIL */
    void *(*main_interpreter)(void);
    void *(*newest_interpreter)(void);
    ssize_t (*string_length)(void *string);
    uint32_t (*string_character)(void *string, ssize_t index);
    int (*line_at)(void *code, int offset);
    int (*location_at)(void *code, int offset, int *line, int *column, int *end_line,
                       int *end_column); /* 3.11 */
    int (*frame_offset)(void *frame);    /* 3.12 */

    int (*add_audit_hook)(int (*hook)(const char *event, void *arguments, void *data), void *data);
    int (*at_exit)(void (*function)(void));
    void (*get_allocator)(int domain, struct python_allocator *out);
    void (*set_allocator)(int domain, struct python_allocator *allocator);
    void (*get_arena_allocator)(struct python_arena_allocator *out);
    void (*set_arena_allocator)(struct python_arena_allocator *allocator);
    void (*free_memory)(void *block);
    void (*free_object)(void *block);
    void *(*new_float)(double value);
    void *(*new_dict)(void);
    int (*set_item)(void *dict, const char *key, void *value);
    void (*clear_dict)(void *dict);
    void (*drop_reference)(void *object); /* takes NULL too */
    void (*clear_error)(void);
    void *code_type, *tuple_type, *list_type, *dict_type;
    size_t type_bytes;
};

extern HIDDEN struct python_api python;

/* Returns false if the version is not known, or a function is missing. */
bool python_api_load(const char *version);

static inline void *python_type_of(const void *object) {
    return FIELD(void *, object, python.header_bytes - sizeof(void *));
}

typedef void python_destructor(void *object);

/* Its `tp_dealloc`. */
static inline python_destructor **python_destructor_of(void *type) {
    return &FIELD(python_destructor *, type, python.header_bytes + 4 * sizeof(void *));
}
