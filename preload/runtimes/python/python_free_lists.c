#include "preload/runtimes/python/python_free_lists.h"

#include <string.h>

#include "preload/runtimes/python/python_api.h"
#include "preload/stack/bounds.h"

enum {
    INTERPRETER_IN_STATE = 16,
    SEARCHED_BYTES = 512 << 10,
    SEARCH_STEP = 4096,
    /* More than any of the lists holds, and two counts that they all reach. */
    PROBES = 128,
    FIRST_COUNT = 37,
    SECOND_COUNT = 41,
    CANDIDATES_MAX = 512,
    TYPE_BYTES_MAX = 512,
};

static const int closed = FLOATS_CLOSED, empty = 0;
struct python_free_counts python_free_counts = {&closed, &empty};

/* From `owner`. Their places vary between builds, so they are found by watching them change. 0 is not found.
 */
static struct { uint64_t float_count, key_count, keys; } offsets;

/* Whatever holds the lists. 3.9 has them in variables of its own. */
static uint64_t owner(void) {
    uint64_t state = (uint64_t)python.running_state();
    if (python.minor == 9) return python.object->l_addr;
    return python.is_free_threaded ? state : FIELD(uint64_t, state, INTERPRETER_IN_STATE);
}

static struct range searched_area(void) {
    struct range area = {owner(), 0};
    if (python.minor > 9) {
        while (area.size < SEARCHED_BYTES && address_is_readable(area.start + area.size + SEARCH_STEP))
            area.size += SEARCH_STEP;
        return area;
    }
    struct segments segments = object_segments(python.object);
    for (const Elf64_Phdr *segment = segments.headers; segment < segments.headers + segments.count; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
            area = (struct range){(owner() + segment->p_vaddr) & -sizeof(void *), segment->p_memsz};
    return area;
}

/* The one number that counts along as `objects` fill an empty list, each when it is given to `release`. */
static uint64_t find_count(struct range area, void *const *objects, void (*release)(void *object)) {
    const int *candidates[CANDIDATES_MAX], *found = NULL;
    size_t count = 0, matches = 0;
    for (size_t i = 0; i < FIRST_COUNT; i++) release(objects[i]);
    for (const int *word = (const int *)area.start; range_holds(&area, (uint64_t)(word + 1)); word++)
        if (*word == FIRST_COUNT && count < CANDIDATES_MAX) candidates[count++] = word;
    for (size_t i = FIRST_COUNT; i < SECOND_COUNT; i++) release(objects[i]);
    for (size_t i = 0; i < count; i++) {
        if (*candidates[i] != SECOND_COUNT) continue;
        found = candidates[i];
        matches++;
    }
    return matches == 1 ? (uint64_t)found - owner() : 0;
}

static bool find_floats(struct range area) {
    void *floats[PROBES];
    for (size_t i = 0; i < PROBES; i++) floats[i] = python.new_float(1);
    offsets.float_count = find_count(area, floats, python.drop_reference);
    for (size_t i = SECOND_COUNT; i < PROBES; i++) python.drop_reference(floats[i]);
    return offsets.float_count;
}

/* The table of a small dict is a block of its own, with a list that is an array. */
static bool find_keys(struct range area) {
    void *dicts[PROBES], *keys[SECOND_COUNT];
    bool is_made = true;
    for (size_t i = 0; i < PROBES; i++) {
        dicts[i] = python.new_dict();
        is_made &= dicts[i] && !python.set_item(dicts[i], "keys", python.dict_type);
    }
    for (size_t i = 0; is_made && i < SECOND_COUNT; i++)
        keys[i] = FIELD(void *, dicts[i], python.header_bytes + 2 * sizeof(void *));
    uint64_t count = is_made ? find_count(area, dicts, python.clear_dict) : 0;
    const void *array = count ? memmem((const void *)area.start, area.size, keys, sizeof keys) : NULL;
    offsets.key_count = array ? count : 0;
    offsets.keys = (uint64_t)array - owner();
    for (size_t i = 0; i < PROBES; i++) python.drop_reference(dicts[i]);
    if (!is_made) python.clear_error();
    return array;
}

/*
 * Before 3.14 no count switches the lists of these types off. But they take only objects of the exact type,
 * so a dying one is given a copy of its type. The copy has the original destructor, without which deeply
 * nested objects would be freed by recursion.
 */
#define DIVERTED(name)                                                                 \
    static _Alignas(16) char name##_copy[TYPE_BYTES_MAX];                              \
    static void destroy_##name(void *object) {                                         \
        if (likely(python_type_of(object) == python.name))                             \
            FIELD(void *, object, python.header_bytes - sizeof(void *)) = name##_copy; \
        (*python_destructor_of(name##_copy))(object);                                  \
    }
DIVERTED(tuple_type)
DIVERTED(list_type)
DIVERTED(dict_type)

static void divert(void *type, char *copy, python_destructor *destroy) {
    if (*python_destructor_of(type) == destroy) return;
    memcpy(copy, type, python.type_bytes);
    *python_destructor_of(type) = destroy;
}

bool python_free_lists_start(void) {
    struct range area = searched_area();
    /* A list that is still closed, since an earlier attach, would not count along. */
    bool was_found = own_object_came_late() && offsets.float_count;
    bool complete = was_found || find_floats(area);
    if (python.minor >= 14) return complete;
    complete &= was_found ? offsets.key_count != 0 : find_keys(area);
    if (python.type_bytes > TYPE_BYTES_MAX) return false;
    divert(python.tuple_type, tuple_type_copy, destroy_tuple_type);
    divert(python.list_type, list_type_copy, destroy_list_type);
    divert(python.dict_type, dict_type_copy, destroy_dict_type);
    return complete;
}

/* From 3.14 on they all stand in one array that begins with the floats, and a size of -1 switches one off. */
static void switch_lists(uint64_t float_count, bool on) {
    /* One letter for each list. Those with a dot are for iterators and the like, which never pile up. */
    const char *wanted = python.minor == 14 ? "fi"
                                              "tttttttttttttttttttt"
                                              "l..dksr.ca....mmm"
                                            : "fci"
                                              "tttttttttttttttttttt"
                                              "l..dksr.ca.....mmm";
    /* `_Py_freelist` */
    struct {
        void *first;
        ssize_t size;
    } *list = (void *)(float_count - sizeof(void *));
    for (; *wanted; wanted++, list++) {
        if (*wanted == '.' || on == (list->size >= 0)) continue;
        ssize_t size = 0;
        for (void *const *object = list->first; on && object; object = *object) size++;
        /* A debug build asserts that a list which is not empty has its true size. */
        if (on || !(python.is_debug_build && list->first)) list->size = on ? size : -1;
    }
}

void python_free_lists_close(void) {
    if (python.is_finalizing() || !python.running_state()) {
        python_free_counts = (struct python_free_counts){&closed, &empty};
        return;
    }
    uint64_t base = owner();
    if (python.minor >= 14) {
        if (offsets.float_count) switch_lists(base + offsets.float_count, false);
        return;
    }
    bool is_watched = python.minor == 9 || base == (uint64_t)python.main_interpreter();
    int *floats = &FIELD(int, base, offsets.float_count), *keys = &FIELD(int, base, offsets.key_count);
    if (offsets.float_count && *floats >= 0) {
        if (*floats < FLOATS_CLOSED) *floats += FLOATS_CLOSED;
        if (is_watched) python_free_counts.floats = floats;
    }
    if (!offsets.key_count) return;
    void **array = &FIELD(void *, base, offsets.keys);
    while (*keys > 0) (python.minor == 13 ? python.free_memory : python.free_object)(array[--*keys]);
    if (python.minor == 13) *keys = -1;
    if (is_watched) python_free_counts.keys = keys;
}

static void restore(void *type, char *copy, python_destructor *destroy) {
    if (*python_destructor_of(type) == destroy) *python_destructor_of(type) = *python_destructor_of(copy);
}

void python_free_lists_stop(void) {
    python_free_counts = (struct python_free_counts){&closed, &empty};
    restore(python.tuple_type, tuple_type_copy, destroy_tuple_type);
    restore(python.list_type, list_type_copy, destroy_list_type);
    restore(python.dict_type, dict_type_copy, destroy_dict_type);
    if (!offsets.float_count) return;
    if (python.minor >= 14) return switch_lists(owner() + offsets.float_count, true);
    int *floats = &FIELD(int, owner(), offsets.float_count), *keys = &FIELD(int, owner(), offsets.key_count);
    if (*floats >= FLOATS_CLOSED) *floats -= FLOATS_CLOSED;
    if (offsets.key_count && *keys < 0) *keys = 0;
}
