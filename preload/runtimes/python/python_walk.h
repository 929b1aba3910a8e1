/*
 * What a walk of Python's objects uses of the interpreter. The thread has the GIL, or has stopped all others.
 * Nothing here runs code of the program's, and objects are borrowed.
 */
#pragma once

#include "preload/record/object_graph.h"
#include "preload/runtimes/python/python_api.h"

/* Offsets in a type, after the object's header. They are the same from 3.9 to 3.15. */
enum python_type_field {
    TYPE_NAME = 8,
    TYPE_BYTES = 16,
    TYPE_FLAGS = 152,
    TYPE_TRAVERSE = 168,
    TYPE_MEMBERS = 224,
    TYPE_BASE = 240,
    TYPE_GETTER = 256,
    TYPE_DICT_OFFSET = 272,
};

enum python_type_flag {
    HAS_MANAGED_DICT = 1 << 4,
    IS_STRING = 1 << 28,
    IS_DICT = 1 << 29,
    IS_TYPE = 1U << 31,
};

#define OF_TYPE(kind, type, field) FIELD(kind, type, python.header_bytes + (field))

static inline bool python_is(const void *object, enum python_type_flag flag) {
    return object && OF_TYPE(uint64_t, python_type_of(object), TYPE_FLAGS) & flag;
}

struct python_walk_api {
    int (*is_traversable)(void *object);
    int (*is_subtype)(void *type, void *base);
    int (*next_item)(void *dict, ssize_t *position, void **key, void **value);
    void *(*item_named)(void *dict, const char *key);
    ssize_t (*tuple_size)(void *tuple);
    void *(*tuple_item)(void *tuple, ssize_t index);
    void *(*list_item)(void *list, ssize_t index);
    void *(*class_attribute)(void *type, void *name);
    void *(*module_dict)(void *module);
    void *(*modules)(void);
    void *(*of_sys)(const char *name);
    void *(*function_code)(void *function);
    void *(*function_cells)(void *function);
    void *(*first_thread)(void *interpreter);
    void *(*next_thread)(void *state);
    /* These three give a new reference. */
    void *(*attribute)(void *object, const char *name);
    void *(*plain_attribute)(void *object, void *name, void *dict, int is_quiet);
    void *(*instance_dict)(void *object, void *unused);
    void *module_type, *function_type, *cell_type, *generator_type, *coroutine_type;
};

extern HIDDEN struct python_walk_api python_walk;

/* Call before Python runs. Returns whether all of it is there. */
bool python_walk_load(void);

/* A string's text, cut to the buffer; or "?" for any other object. */
const char *python_text(void *string, char buffer[LABEL_BYTES_MAX]);
/* An attribute that the interpreter's own types provide, as a new reference; or NULL. */
void *python_attribute(void *object, const char *name);
/* The text of such an attribute. */
const char *python_attribute_text(void *object, const char *name, char buffer[LABEL_BYTES_MAX]);
