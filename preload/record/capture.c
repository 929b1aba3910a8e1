#include "preload/record/capture.h"

#include "preload/process/process.h"
#include "preload/process/sandbox.h"
#include "preload/stack/recognise.h"

enum { CHAIN_FRAMES_MAX = 256 };

static const struct stack_comparer *comparer;

void capture_init(void) {
    for (comparer = arch_comparers; !comparer->usable();) comparer++;
    side_stack_init();
}

struct record_sink {
    struct entry_sink entries;
    struct writer *writer;
};

INLINE uint8_t *open_record(struct record_sink *sink) {
    struct lane_writer *lane = &sink->writer->events;
    sink->entries.end = lane->end - EVENT_BYTES_MAX;
    return lane->at + 1;
}

INLINE void close_record(struct lane_writer *lane, uint8_t *end) {
    if (end == lane->at + 1) return;
    *lane->at = RECORD_STACK;
    lane->at = stack_entry_write(end, ENTRIES_END);
}

static COLD uint8_t *continue_record(struct entry_sink *entries, uint8_t *at) {
    struct record_sink *sink = (struct record_sink *)entries;
    close_record(&sink->writer->events, at);
    return writer_continue(sink->writer) ? open_record(sink) : NULL;
}

INLINE uint8_t *put_register(uint8_t *at, struct registers *last, enum register_slot slot, uint64_t value) {
    put_control(at, slot, value);
    at += value != last->slot[slot] ? ENTRY_BYTES_MAX : 0;
    last->slot[slot] = value;
    return at;
}

INLINE uint8_t *put_registers(uint8_t *at, struct registers *last, const struct registers *now,
                              uint64_t top) {
    uint64_t sp = now->slot[REGISTER_SP], moved = sp - last->slot[REGISTER_SP];
    put_control(at, REGISTER_SP, moved);
    at += moved ? ENTRY_BYTES_MAX : 0;
    last->slot[REGISTER_SP] = sp;
    at = put_register(at, last, REGISTER_PC, now->slot[REGISTER_PC]);
#pragma GCC unroll 16
    for (int slot = 0; slot < REGISTER_SAVED_COUNT; slot++) {
        uint64_t above = now->slot[slot] - sp;
        at = put_register(at, last, slot, above <= top - sp ? above + 1 : 0);
    }
    return at;
}

/* Opens the record too. */
INLINE uint8_t *put_scripts(struct record_sink *sink) {
    struct script_frames *scripts = &sink->writer->scripts;
    uint8_t *at = open_record(sink);
    if (!(scripts->read_count | scripts->known_count)) return at;
    at = script_frames_put(scripts, at, &sink->entries);
    return at ? entry_room(&sink->entries, at) : NULL;
}

INLINE uint64_t capped(uint64_t bytes) {
    uint64_t cap = process.settings.stack_size;
    return cap && cap < bytes ? cap : bytes;
}

INLINE uint8_t *put_own_stack(struct record_sink *sink, uint8_t *at, uint64_t from, uint64_t top) {
    struct writer *writer = sink->writer;
    if (unlikely(!writer->stack_top)) at = put_control(at, CONTROL_TOP, writer->stack_top = top);
    return shadow_diff(&writer->shadow, from, from + capped(top - from), top, at, &sink->entries);
}

/* Starts afresh when the shadow must grow, or when words that were cleared may have become code addresses. */
static __attribute__((noinline)) bool prepare_shadow(struct writer *writer, uint64_t bytes) {
    writer->code_generation = code_map.generation;
    writer->shadow.comparer = comparer;
    if (shadow_fits(&writer->shadow, bytes) || shadow_reserve(&writer->shadow, bytes))
        return writer_restart(writer);
    process.run.control->loss_errno = -sandbox_mapping_error();
    return false;
}

INLINE bool shadow_is_ready(struct writer *writer, uint64_t bytes) {
    return likely(shadow_fits(&writer->shadow, bytes) && writer->code_generation == code_map.generation) ||
           prepare_shadow(writer, bytes);
}

void capture_prepare(struct writer *writer, uint64_t bytes) { shadow_is_ready(writer, bytes); }

static COLD bool capture_side_stack(struct writer *writer, struct stack_bounds *bounds,
                                    const struct registers *caller) {
    if (!shadow_is_ready(writer, bounds->top - bounds->low + 1)) return false;
    struct record_sink sink = {{.make_room = continue_record}, writer};
    uint64_t sp = caller->slot[REGISTER_SP], limit = capped(SIDE_STACK_BYTES_MAX), own_from;
    uint8_t *at = put_scripts(&sink);
    if (!at) return false;
    at = put_registers(at, &writer->registers, caller, sp + limit);
    at = side_stack_capture(sp, limit, bounds, &writer->side_buffer, at, &sink.entries, &own_from);
    if (at && own_from && (at = entry_room(&sink.entries, at))) {
        /* The side stack has shown that the thread's own is deeper than the shadow. */
        if (!shadow_fits(&writer->shadow, bounds->top - own_from))
            return capture_side_stack(writer, bounds, caller);
        at = put_own_stack(&sink, put_control(at, CONTROL_OWN, own_from), own_from, bounds->top);
    }
    if (at) close_record(&writer->events, at);
    return at != NULL;
}

/* Reads only inside the thread's own stack, so code without frame pointers gives a short chain and no fault.
 */
static bool capture_chain(struct writer *writer, struct stack_bounds *bounds,
                          const struct registers *caller) {
    uint64_t *chain = writer->side_buffer.words, *previous_end = chain + 2L * CHAIN_FRAMES_MAX;
    uint64_t floor = caller->slot[REGISTER_SP], link = caller->slot[REGISTER_FP];
    uint64_t end = stack_bounds_hold(bounds, floor) ? floor + capped(bounds->top - floor) : 0;
    struct record_sink sink = {{.make_room = continue_record}, writer};
    uint8_t *at = put_scripts(&sink);
    if (!at) return false;
    close_record(&writer->events, at);
    /* A chain has no stack addresses to place script frames by, so it holds only what is inside them all. */
    if (writer->scripts.read_count && writer->scripts.read[0].anchor < end)
        end = writer->scripts.read[0].anchor;
    size_t count = 0;
    chain[count++] = caller->slot[REGISTER_PC];
    while (count < CHAIN_FRAMES_MAX && link >= floor && link < end && end - link >= 16 && link % 8 == 0) {
        const uint64_t *frame = (const uint64_t *)link;
        uint64_t return_address = arch_plain_address(frame[1]);
        if (!code_map_holds(return_address)) break;
        chain[count++] = return_address;
        floor = link + 16;
        link = frame[0];
    }
    size_t kept = 0;
    while (kept < count && kept < writer->chain_length &&
           chain[count - 1 - kept] == *(previous_end - 1 - kept))
        kept++;
    if (kept == count && count == writer->chain_length) return true;
    memcpy(previous_end - count, chain, (count - kept) * sizeof *chain);
    writer->chain_length = count;

    struct lane_writer *lane = &writer->events;
    size_t bytes = (count - kept) * sizeof *chain;
    if ((size_t)(lane->end - lane->at) < bytes + 2L * EVENT_BYTES_MAX && !writer_continue(writer))
        return false;
    *lane->at = RECORD_CHAIN;
    lane->at = (uint8_t *)mempcpy(put_varint(put_varint(lane->at + 1, kept), count - kept), chain, bytes);
    return true;
}

INLINE bool put_recognised(struct writer *writer, const struct registers *caller, uint64_t depth) {
    struct shortcut_key root =
        shortcut_root(process.identity.id, atomic_load_explicit(&process.unplaced_at, memory_order_relaxed),
                      caller->slot[REGISTER_PC], depth);
    uint32_t stack = stack_recognise(writer->shortcuts, root, caller, depth);
    if (stack) close_record(&writer->events, put_control(writer->events.at + 1, CONTROL_FOLDED, stack));
    return stack;
}

bool capture_stack(struct writer *writer, struct stack_bounds *bounds, const struct registers *caller) {
    if (unlikely(process.settings.unwind == UNWIND_NONE)) return true;
    script_frames_reader *read = atomic_load_explicit(&script_frames_source, memory_order_acquire);
    writer->scripts.read_count = read ? read(writer, caller, writer->scripts.read) : 0;
    if (unlikely(process.settings.unwind == UNWIND_FP)) return capture_chain(writer, bounds, caller);
    uint64_t sp = caller->slot[REGISTER_SP], top = bounds->top;
    if (unlikely(!stack_bounds_hold(bounds, sp))) return capture_side_stack(writer, bounds, caller);
    if (writer->shortcuts && !writer->scripts.read_count && put_recognised(writer, caller, top - sp))
        return true;
    if (!shadow_is_ready(writer, top - sp)) return false;

    struct record_sink sink = {{.make_room = continue_record}, writer};
    uint8_t *at = put_scripts(&sink);
    if (likely(at)) at = put_own_stack(&sink, put_registers(at, &writer->registers, caller, top), sp, top);
    if (unlikely(!at)) return false;
    close_record(&writer->events, at);
    return true;
}
