#include "preload/runtimes/python/python_attributes.h"

enum { SHARED_NAMES_MAX = 30, LESSONS_MAX = 8 };

/*
 * From 3.11 on, an instance has no dict until someone asks for it, and only its class knows the names. Making
 * a dict for each would grow the program, so only a few instances of each class are asked.
 */
struct class_names {
    void *names[SHARED_NAMES_MAX];
    uint32_t count, last_found, lessons;
};

void python_attributes_init(struct python_attributes *attributes, struct budget *budget) {
    *attributes = (struct python_attributes){{.slots = {.budget = budget}}, {.budget = budget}};
}

void python_attributes_deinit(struct python_attributes *attributes) {
    word_map_deinit(&attributes->place_of_type);
    mapped_array_deinit(&attributes->of_types);
}

static bool has_managed_dict(const void *object) {
    return python.minor >= 11 && python_is(object, HAS_MANAGED_DICT);
}

/* In 3.12 this word is the dict, or else the block of values with its lowest bit set. */
static uint64_t managed_word(void *const *object) {
    return (uint64_t)object[python.is_free_threaded ? -1 : -3];
}

void *python_own_dict(void *object) {
    if (has_managed_dict(object)) return managed_word(object) % 2 ? NULL : (void *)managed_word(object);
    ssize_t offset = OF_TYPE(ssize_t, python_type_of(object), TYPE_DICT_OFFSET);
    void *dict = offset > 0 ? FIELD(void *, object, offset) : NULL;
    return python_is(dict, IS_DICT) ? dict : NULL;
}

void *python_values_block(void *object) {
    if (python.minor > 12 || !has_managed_dict(object)) return NULL;
    if (python.minor == 11) return ((void **)object)[-4];
    return managed_word(object) % 2 ? (void *)managed_word(object) : NULL;
}

const char *python_member_holding(void *object, const void *value) {
    enum { OBJECT = 6, OBJECT_OR_ERROR = 16 };
    /* `PyMemberDef` */
    const struct {
        const char *name;
        int type;
        size_t offset, flags, text;
    } * member;
    for (void *type = python_type_of(object); type; type = OF_TYPE(void *, type, TYPE_BASE))
        for (member = OF_TYPE(void *, type, TYPE_MEMBERS); member && member->name; member++)
            if ((member->type == OBJECT || member->type == OBJECT_OR_ERROR) &&
                FIELD(void *, object, member->offset) == value)
                return member->name;
    return NULL;
}

static void *look_up(struct class_names *known, void *object, const void *value) {
    for (uint32_t i = 1; i <= known->count; i++) {
        uint32_t index = (known->last_found + i) % known->count;
        void *found = python_walk.plain_attribute(object, known->names[index], NULL, true);
        python.drop_reference(found);
        if (found == value) return known->names[known->last_found = index];
    }
    return NULL;
}

/* Looking up a name that the class has a descriptor for would run that. */
static bool is_plain_name(void *object, void *name) {
    if (!python_is(name, IS_STRING) || OF_TYPE(uint64_t, python_type_of(name), TYPE_DICT_OFFSET))
        return false;
    void *of_class = python_walk.class_attribute(python_type_of(object), name);
    return !of_class || !OF_TYPE(void *, python_type_of(of_class), TYPE_GETTER);
}

static void learn(struct class_names *known, void *object) {
    void *dict = python_walk.instance_dict(object, NULL), *name, *value;
    if (!dict) return python.clear_error();
    for (ssize_t position = 0; python_walk.next_item(dict, &position, &name, &value);) {
        bool is_known = false;
        for (uint32_t i = 0; i < known->count; i++) is_known |= known->names[i] == name;
        if (!is_known && known->count < SHARED_NAMES_MAX && is_plain_name(object, name))
            known->names[known->count++] = name;
    }
    python.drop_reference(dict);
}

void *python_attribute_holding(struct python_attributes *attributes, void *object, const void *value) {
    uint64_t *end = has_managed_dict(object)
                        ? word_map_place(&attributes->place_of_type, (uint64_t)python_type_of(object))
                        : NULL;
    if (end && !*end && mapped_array_extend(&attributes->of_types, sizeof(struct class_names)))
        *end = attributes->of_types.size;
    if (!end || !*end) return NULL;
    struct class_names *known = (struct class_names *)(attributes->of_types.data + *end) - 1;
    void *name = look_up(known, object, value);
    if (name || known->lessons == LESSONS_MAX) return name;
    known->lessons++;
    learn(known, object);
    return look_up(known, object, value);
}
