#include "preload/record/word_map.h"

#include "common/hash.h"

enum { FIRST_BYTES = 64 << 10, FIRST_BITS = 12 };

void *mapped_array_extend(struct mapped_array *array, size_t size) {
    if (array->size + size > array->capacity) {
        size_t capacity = (array->size + size + array->capacity / 4 + FIRST_BYTES - 1) & -FIRST_BYTES;
        void *data = NULL;
        if (capacity - array->capacity <= array->budget->bytes_left)
            data = sys_mapping(
                array->data ? SYS_CALL(SYS_mremap, array->data, array->capacity, capacity, MREMAP_MAYMOVE)
                            : SYS_CALL(SYS_mmap, 0, capacity, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        array->budget->is_spent |= !data;
        if (!data) return NULL;
        array->budget->bytes_left -= capacity - array->capacity;
        array->data = data;
        array->capacity = capacity;
    }
    array->size += size;
    return array->data + array->size - size;
}

void mapped_array_deinit(struct mapped_array *array) {
    if (array->data) sys_munmap(array->data, array->capacity);
    array->budget->bytes_left += array->capacity;
    *array = (struct mapped_array){.budget = array->budget};
}

static struct word_pair *slot_for(const struct word_map *map, uint64_t key) {
    struct word_pair *pairs = (struct word_pair *)map->slots.data;
    size_t index = hash_index(key, map->bits), mask = ((size_t)1 << map->bits) - 1;
    while (pairs[index].key && pairs[index].key != key) index = (index + 1) & mask;
    return &pairs[index];
}

static bool grow(struct word_map *map) {
    struct word_map larger = {
        {.budget = map->slots.budget}, map->count, map->bits ? map->bits + 1 : FIRST_BITS};
    if (!mapped_array_extend(&larger.slots, sizeof(struct word_pair) << larger.bits)) return false;
    for (const struct word_pair *pair = NULL; (pair = word_map_next(map, pair));)
        *slot_for(&larger, pair->key) = *pair;
    word_map_deinit(map);
    *map = larger;
    return true;
}

uint64_t *word_map_place(struct word_map *map, uint64_t key) {
    if (2 * (map->count + 1) > (size_t)1 << map->bits && !grow(map)) return NULL;
    struct word_pair *pair = slot_for(map, key);
    map->count += !pair->key;
    pair->key = key;
    return &pair->value;
}

uint64_t word_map_get(const struct word_map *map, uint64_t key) {
    return map->count ? slot_for(map, key)->value : 0;
}

const struct word_pair *word_map_next(const struct word_map *map, const struct word_pair *pair) {
    if (!map->count) return NULL;
    const struct word_pair *first = (const struct word_pair *)map->slots.data,
                           *end = first + ((size_t)1 << map->bits);
    for (pair = pair ? pair + 1 : first; pair < end; pair++)
        if (pair->key) return pair;
    return NULL;
}

void word_map_deinit(struct word_map *map) {
    mapped_array_deinit(&map->slots);
    map->count = map->bits = 0;
}
