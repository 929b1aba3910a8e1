#include "preload/stack/code_map.h"

#define STEP_BYTES (UINT64_C(1) << CODE_STEP_BITS)
#define LEAF_BYTES (UINT64_C(1) << 32)
#define ADDRESS_END (UINT64_C(1) << 48)

struct code_map code_map;
static _Atomic uint32_t leaves_used;

/* When the leaves run out they are shared, which lets more words through and loses none. */
static uint8_t leaf_for(uint64_t address) {
    _Atomic uint8_t *slot = &code_map.leaf_of[address >> 32];
    uint8_t leaf = *slot;
    if (!leaf) atomic_compare_exchange_strong(slot, &leaf, 1 + leaves_used++ % (CODE_LEAVES - 1));
    return *slot;
}

bool code_map_add(uint64_t start, uint64_t size) {
    bool grew = false;
    for (uint64_t address = start & -STEP_BYTES; address < start + size && address < ADDRESS_END;
         address += STEP_BYTES) {
        if (!address || code_map_holds(address)) continue;
        code_map.leaves[leaf_for(address)][(uint32_t)address >> CODE_STEP_BITS] = 1;
        grew = true;
    }
    if (grew) code_map.generation++;
    return grew;
}

bool code_map_overlaps(uint64_t start, uint64_t size) {
    for (uint64_t address = start & -STEP_BYTES; address < start + size && address < ADDRESS_END;) {
        if (code_map_holds(address)) return true;
        address =
            code_map.leaf_of[address >> 32] ? address + STEP_BYTES : (address & -LEAF_BYTES) + LEAF_BYTES;
    }
    return false;
}
