#include "preload/record/address_marks.h"

enum { LEAF_BYTES = (1 << (MARK_LEAF_BITS - MARK_STEP_BITS)) / 8 };

_Atomic uint8_t *_Atomic *address_marks;

/* A huge page would make 2 MiB resident for one bit. */
static void *map_sparse(size_t size) {
    void *memory = sys_map_private(size);
    if (memory) SYS_CALL(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
    return memory;
}

bool address_marks_init(void) {
    if (!address_marks) address_marks = map_sparse(sizeof(void *) << (MARK_ADDRESS_BITS - MARK_LEAF_BITS));
    return address_marks != NULL;
}

bool address_mark(const void *block) {
    _Atomic uint8_t *_Atomic *leaf = address_mark_leaf((uint64_t)block);
    if (!*leaf) {
        _Atomic uint8_t *bits = map_sparse(LEAF_BYTES), *none = NULL;
        if (!bits) return false;
        if (!atomic_compare_exchange_strong(leaf, &none, bits)) sys_unmap_private((void *)bits, LEAF_BYTES);
    }
    uint32_t index = address_mark_index((uint64_t)block);
    (*leaf)[index / 8] |= (uint8_t)(1U << index % 8);
    return true;
}

void address_unmark(const void *block) {
    uint32_t index = address_mark_index((uint64_t)block);
    (*address_mark_leaf((uint64_t)block))[index / 8] &= (uint8_t) ~(1U << index % 8);
}
