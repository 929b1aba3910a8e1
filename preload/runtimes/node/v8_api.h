/*
 * The part of V8's public interface that memtrack calls, from V8 10 to 14. A `Local` is one word, which also
 * serves as `this`.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `v8::JitCodeEvent`. Its handler runs on the isolate's thread, and must not make V8 allocate an object. */
struct v8_code_event {
    enum { V8_CODE_ADDED, V8_CODE_MOVED } type;
    enum { V8_BYTECODE, V8_MACHINE_CODE } code_type;
    void *start;
    size_t size;
    void *script; /* or NULL */
    void *user_data, *wasm_source;
    union {
        const char *name; /* as in the perf map, but not terminated */
        void *new_start;
    };
    size_t name_size, rest_of_union;
    void *isolate;
};

enum { V8_WITH_EXISTING_CODE = 1 }; /* an option of `set_code_event_handler` */

struct v8_api {
    void (*set_code_event_handler)(void *isolate, int options, void (*handler)(const struct v8_code_event *));
    int (*script_id)(void *script);
    int (*script_line)(void *script, int offset); /* -1 past the end */
    void *(*script_link)(void *script);
    bool (*is_string)(void *value);
    int (*string_length)(void *string);
    /* Its two versions differ only in what the last two arguments mean. Give 0. */
    void (*write_utf8)(void *string, void *isolate, char *out, size_t capacity, size_t, size_t);
};

extern struct v8_api v8;

/* Returns whether all of it is there. Call before main. */
bool v8_api_find(void);
