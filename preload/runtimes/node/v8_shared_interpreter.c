#include "preload/runtimes/node/v8_shared_interpreter.h"

#include "common/hash.h"
#include "common/runtimes/node/line_table.h"
#include "preload/arch/arch.h"
#include "preload/record/recorder.h"
#include "preload/record/script_frames.h"

enum { TABLE_BITS = 19, PROBES_MAX = 32, SMI_SHIFT = 32, POSITION = V8_FRAME_POSITION / 8 };

/* A slot is never emptied. The collector reuses addresses, so few are wasted. */
static struct slot { _Atomic uint64_t start, serial; } * table;
static _Atomic uint64_t last_serial;
static uint32_t first_byte;

static struct slot *find(uint64_t start, bool adds) {
    for (size_t i = 0, first = hash_index(start, TABLE_BITS); table && start && i < PROBES_MAX; i++) {
        struct slot *slot = &table[(first + i) % (1 << TABLE_BITS)];
        uint64_t seen = slot->start;
        if (!seen && !adds) break;
        if (!seen && atomic_compare_exchange_strong(&slot->start, &seen, start)) return slot;
        if (seen == start) return slot;
    }
    return NULL;
}

uint64_t v8_shared_interpreter_address(uint64_t start, bool is_new) {
    struct slot *slot = find(start, true);
    if (slot && (is_new || !slot->serial)) slot->serial = ++last_serial;
    return slot ? slot->serial | SCRIPT_NAME_BIT : 0;
}

void v8_shared_interpreter_move(uint64_t from, uint64_t to) {
    const struct slot *old = find(from, false);
    struct slot *new = find(to, old != NULL);
    if (new) new->serial = old ? old->serial : 0;
}

/* It reads only the stack, since the collector may be moving objects. Compiled frames have no position. */
static size_t read_frames(struct writer *writer, const struct registers *caller, struct script_frame *out) {
    (void)writer;
    uint64_t floor = caller->slot[REGISTER_SP], top = current_thread.bounds.top;
    size_t count = 0;
    if (!shadow_position_test || !stack_bounds_hold(&current_thread.bounds, floor)) return 0;
    for (const uint64_t *frame = (const uint64_t *)caller->slot[REGISTER_FP];
         (uint64_t)frame >= floor && (uint64_t)frame < top - 16 && (uint64_t)frame % 8 == 0 &&
         count < SCRIPT_DEPTH_MAX;
         floor = (uint64_t)(frame + 2), frame = (const uint64_t *)*frame) {
        const uint64_t *position = frame + POSITION;
        if ((uint64_t)position < floor || (uint32_t)*position || !shadow_position_test(position, top))
            continue;
        const struct slot *slot = find(position[1] + first_byte, false);
        uint64_t line = *position >> SMI_SHIFT;
        if (slot && slot->serial)
            out[count++] = (struct script_frame){slot->serial, (uint64_t)position & ENTRY_VALUE_MAX,
                                                 line < LINE_LIMIT ? (uint32_t)line : 0};
    }
    return count;
}

bool v8_shared_interpreter_start(uint32_t data_offset) {
    size_t size = sizeof *table << TABLE_BITS;
    if (table)
        SYS_CALL(SYS_madvise, table, size, MADV_DONTNEED);
    else
        table = sys_map_private(size);
    first_byte = data_offset;
    if (table && !script_frames_source) script_frames_source = read_frames;
    return table;
}
