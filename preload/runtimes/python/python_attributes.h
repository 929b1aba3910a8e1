/* The names under which an object holds others. */
#pragma once

#include "preload/runtimes/python/python_walk.h"

/* Start it with `python_attributes_init`. */
struct python_attributes {
    struct word_map place_of_type;
    struct mapped_array of_types;
};

void python_attributes_init(struct python_attributes *attributes, struct budget *budget);
void python_attributes_deinit(struct python_attributes *attributes);

/* The object's `__dict__`, if that exists as an object; or NULL. */
void *python_own_dict(void *object);
/* The block that holds its attributes while it has no `__dict__`, if that is one of its own; or NULL. */
void *python_values_block(void *object);

/* The name of the slot or the built-in field that holds `value`, or NULL. */
const char *python_member_holding(void *object, const void *value);
/* The name, a string object, of the attribute that holds `value` in an object without a `__dict__`; or NULL.
 */
void *python_attribute_holding(struct python_attributes *attributes, void *object, const void *value);
