/*
 * The records of the event lane, each writer beside its reader. A record is a type byte and its fields.
 * Times and heap addresses are differences from the record before. A thread record starts afresh: it opens
 * every chunk that does not continue another, and marks each change of the ring's owner.
 *
 * The stack of an event is whatever the stack or chain records before it have built up.
 *
 * The kinds from RECORD_FIRST_FRAMED on are events that state their length: type, ticks, length, fields. A
 * reader skips the kinds and the trailing fields that it does not know. Their addresses must therefore not be
 * differences. The kinds before, which are all of format 1, have no length and cannot gain a field.
 */
#pragma once

#include "common/cursor.h"
#include "common/registers.h"

enum record_type {
    RECORD_THREAD = 1, /* process, thread, ticks */
    RECORD_STACK,      /* entries, the last of which is ENTRIES_END */
    RECORD_CHAIN,      /* frames kept from the root, count, then that many 8-byte return addresses */
    RECORD_ALLOCATE,   /* ticks, address, size */
    RECORD_FREE,       /* ticks, address */
    RECORD_MAP,        /* ticks, address, size, enum page_use; unmapping is PAGES_OTHER */
    RECORD_PROTECT,    /* the same */
    RECORD_REMAP_FROM, /* the same, with no use; the pages that mremap gave up */
    RECORD_REMAP_TO,   /* and those that it returned, which have the use of the former */
    RECORD_FREE_RANGE, /* ticks, address, size, with no use; frees the blocks that start there */
    RECORD_SHARE,      /* object, offset, with no use; what the thread's next shared mapping maps */
    RECORD_MAP_SHARED, /* address, size, enum page_use */
    RECORD_DETACH,     /* address, with no size or use; unmaps the shared memory that was mapped there */
    /* A runtime's sampled objects. Each belongs to its thread's heap, and has a number that is unique while
       it lives. */
    RECORD_OBJECT,       /* number, size, with no use */
    RECORD_OBJECT_FREED, /* number, with no size or use */
    RECORD_COLLECTION,   /* no address or size, enum collection_kind; the objects that it frees follow */
    RECORD_HEAP_GONE,    /* no address, size or use; the thread's objects have gone with their heap */
    /* Work that one thread does for another. Its number is not 0, and can be used again in the process. */
    RECORD_WORK_QUEUED, /* number, with no size, enum work_kind; its stack is the call that the work is for */
    RECORD_WORK_TAKEN,  /* number, or 0 for none, with no size or use; the thread works on that from now on */
    /* The thread's call, whose stack this is, waits from now on. It may wait for other threads. */
    RECORD_WAIT_BEGUN, /* no address, size or use */
    RECORD_WAIT_ENDED, /* the same */
    /*
     * A sampled object that has an address in its process, and that RECORD_FREE frees from any thread. Its
     * use is a number n, for a sample that was taken 2^n times as densely as the process has stated.
     */
    RECORD_OBJECT_BLOCK, /* address, size, n */
    RECORD_OBJECT_PAGES, /* no address, size or use; the thread's next mapping is for such objects */
    /* A block that is left out of every figure. A scan must still follow the pointers in it. */
    RECORD_UNCOUNTED, /* address, size, with no use */
    RECORD_TYPE_END,
    RECORD_FIRST_FRAMED = RECORD_SHARE,
};

/* Flipped in the address of a block that a pool reports. No address of a program has it. */
#define POOL_ADDRESS_BIT (UINT64_C(1) << 55)

enum page_use {
    PAGES_OTHER,    /* unmapped, or backed by a file on disk */
    PAGES_RESERVED, /* memory, and not counted */
    PAGES_COUNTED,  /* memory that is writable, and not executable */
    /* Only a mapping has these. The first two are reserved, and the last two have a stack. */
    PAGES_FOR_BLOCKS, /* an allocator's, whose blocks are seen */
    PAGES_UNSEEN,     /* writable, and handed out where no hook sees it */
    PAGES_POOL,       /* likewise, but small enough to be counted */
};

static inline bool pages_are_counted(uint64_t use) { return use == PAGES_COUNTED || use == PAGES_POOL; }
static inline bool pages_have_stack(uint64_t use) { return use == PAGES_COUNTED || use >= PAGES_UNSEEN; }

enum work_kind {
    WORK_NEW,
    WORK_CONTINUED, /* the next part of the last work with its number */
};

enum collection_kind {
    COLLECTION_YOUNG,   /* tests the objects that have survived fewer than two */
    COLLECTION_MARKING, /* the next full one begins; it will not test what is born from now on */
    COLLECTION_FULL,
    COLLECTION_CENSUS, /* a forced one has ended; from the first on, only objects that survive one count */
};

enum {
    EVENT_BYTES_MAX = 48,
    ALIGNED_BITS = 3,           /* of a heap address; they are nearly always 0, and are rotated to the top */
    STACK_BYTES_MAX = 64 << 20, /* of a thread's own stack */
    SIDE_STACK_BYTES_MAX = 512 << 10, /* of a coroutine's or a signal handler's */
    STACK_DEPTH_MAX = 1 << 17,        /* frames */
    SCRIPT_DEPTH_MAX = 2048,          /* of an interpreter's own */
    DENSITY_BITS_MAX = 32,            /* of RECORD_OBJECT_BLOCK */
};

struct event {
    uint64_t ticks, address, size;
    uint64_t use; /* enum page_use, or enum collection_kind */
    enum record_type type;
};

/* What the writer and the reader each remember of the records before. */
struct event_context {
    uint64_t ticks, address;
};

struct thread_record {
    uint32_t process;
    uint32_t thread; /* a serial number within the process, since tids are reused */
    uint64_t ticks;
};

static inline uint8_t *put_varint(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline uint8_t *thread_record_write(uint8_t *at, struct event_context *context,
                                           struct thread_record record) {
    *context = (struct event_context){.ticks = record.ticks};
    *at++ = RECORD_THREAD;
    return put_varint(put_varint(put_varint(at, record.process), record.thread), record.ticks);
}

static inline struct thread_record thread_record_read(struct cursor *c, struct event_context *context) {
    struct thread_record record;
    record.process = (uint32_t)cursor_varint(c);
    record.thread = (uint32_t)cursor_varint(c);
    record.ticks = cursor_varint(c);
    *context = (struct event_context){.ticks = record.ticks};
    return record;
}

static inline uint8_t *range_fields_write(uint8_t *at, const struct event *event) {
    return put_varint(put_varint(put_varint(at, event->address), event->size), event->use);
}

static inline void range_fields_read(struct cursor *c, struct event *event) {
    event->address = cursor_varint(c);
    event->size = cursor_varint(c);
    event->use = cursor_varint(c);
}

_Static_assert(EVENT_BYTES_MAX < 0x80, "the length of a framed event is written as one byte");

static inline uint8_t *framed_fields_write(uint8_t *at, const struct event *event) {
    uint8_t *end = range_fields_write(at + 1, event);
    *at = (uint8_t)(end - at - 1);
    return end;
}

/* The fields of an unknown kind stay 0. */
static inline void framed_fields_read(struct cursor *c, struct event *event) {
    struct cursor fields = cursor_part(c, cursor_varint(c));
    if (event->type < RECORD_TYPE_END) range_fields_read(&fields, event);
    if (fields.failed) cursor_fail(c);
}

/* A time before the last record's becomes that record's, so that a stream is always in order. */
static inline __attribute__((always_inline)) uint8_t *event_write(uint8_t *at, struct event_context *context,
                                                                  const struct event *event) {
    uint64_t elapsed = event->ticks > context->ticks ? event->ticks - context->ticks : 0;
    context->ticks += elapsed;
    *at++ = (uint8_t)event->type;
    at = put_varint(at, elapsed);
    if (event->type >= RECORD_MAP)
        return event->type >= RECORD_FIRST_FRAMED ? framed_fields_write(at, event)
                                                  : range_fields_write(at, event);

    uint64_t rotated = event->address >> ALIGNED_BITS | event->address << (64 - ALIGNED_BITS);
    int64_t distance = (int64_t)(rotated - context->address);
    context->address = rotated;
    at = put_varint(at, zigzag(distance));
    return event->type == RECORD_ALLOCATE ? put_varint(at, event->size) : at;
}

static inline struct event event_read(struct cursor *c, struct event_context *context,
                                      enum record_type type) {
    struct event event = {.type = type, .ticks = context->ticks += cursor_varint(c)};
    if (__builtin_expect(type < RECORD_MAP, 1)) {
        context->address += (uint64_t)unzigzag(cursor_varint(c));
        event.address = context->address << ALIGNED_BITS | context->address >> (64 - ALIGNED_BITS);
        if (type == RECORD_ALLOCATE) event.size = cursor_varint(c);
    } else if (type < RECORD_FIRST_FRAMED) {
        range_fields_read(c, &event);
    } else {
        framed_fields_read(c, &event);
    }
    return event;
}

/*
 * The position starts at the stack pointer for each event, and a thread record forgets all words.
 *
 * An entry of a stack record is `value << 16 | gap << 2 | kind`. A word entry skips `gap` words upwards from
 * the position, sets one and moves past it. Gaps and frame links are relative, so that the same calls at
 * another depth give the same bytes and compress well. In a control entry, `gap` is an enum stack_control.
 */
enum entry_kind {
    ENTRY_CLEAR,   /* 2 bytes: the word holds nothing that the unwinder can use */
    ENTRY_LINK,    /* 4 bytes: an address on the stack, as the distance from the word itself */
    ENTRY_ADDRESS, /* 8 bytes */
    ENTRY_CONTROL, /* 8 bytes */
};

enum stack_control {
    /* Values below REGISTER_COUNT set that register. Those that are saved across calls are relative to the
     * stack pointer, plus one; 0 is no stack address. The stack pointer is a signed difference. */
    CONTROL_TOP = 16,    /* the thread's own stack ends here */
    CONTROL_SIDE,        /* the sp is on another stack, and all the words kept from that one follow */
    CONTROL_ROOT,        /* that stack's outermost return address is so many bytes above the sp */
    CONTROL_OWN,         /* after a side stack: words of the thread's own stack follow, from this address */
    CONTROL_SKIP,        /* move the position up by so many words */
    CONTROL_INTERRUPTED, /* the pc is no return address; the value is the link register, if there is one */
    /* The frames that an interpreter keeps apart from the native stack. */
    CONTROL_SCRIPTS_KEPT,  /* so many of them stay, from the outermost; the others go */
    CONTROL_SCRIPT,        /* adds an inner one with this name, no line, and the anchor of the one before */
    CONTROL_SCRIPT_ANCHOR, /* sets the innermost one's anchor */
    CONTROL_SCRIPT_LINE,   /* sets the innermost one's line; it ends each new frame */
    CONTROL_FOLDED, /* alone in its record: the event has the folded stack with this number, and all else
                       stays */
};

enum {
    ENTRY_BYTES_MAX = 8,
    ENTRY_GAP_MAX = (1 << 14) - 2,
    ENTRY_DISTANCE_MAX = UINT16_MAX,
    ENTRIES_END = (ENTRY_GAP_MAX + 1) << 2 | ENTRY_CLEAR,
};

/* A frame of an interpreter that keeps its frames apart from the native stack. */
struct script_frame {
    uint64_t name;   /* with SCRIPT_NAME_BIT, the address of a perf map line */
    uint64_t anchor; /* an address in the native frame that runs it */
    uint32_t line;   /* or 0 */
};

#define SCRIPT_NAME_BIT (UINT64_C(1) << 63)

/* Stack and code addresses fit, unless a program asks the kernel for higher ones. */
#define ENTRY_VALUE_MAX ((UINT64_C(1) << 48) - 1)

/*
 * The running line of an interpreted frame is kept on the stack as this tag plus the number. That looks like
 * an address in a part of the address space that the kernel does not hand out by itself, and is recorded like
 * one.
 */
#define LINE_WORD_TAG UINT64_C(0xc1fe00000000)
enum { LINE_LIMIT = 1 << 24 };

static inline uint64_t stack_entry(enum entry_kind kind, uint64_t gap, uint64_t value) {
    return value << 16 | gap << 2 | kind;
}

static inline enum entry_kind stack_entry_kind(uint64_t entry) { return entry & 3; }
static inline uint64_t stack_entry_gap(uint64_t entry) { return (uint16_t)entry >> 2; }
static inline uint64_t stack_entry_value(uint64_t entry) { return entry >> 16; }
static inline bool is_line_word(uint64_t word) { return word >> 32 == LINE_WORD_TAG >> 32; }

static inline size_t stack_entry_bytes(uint64_t entry) { return 0x8842 >> stack_entry_kind(entry) * 4 & 15; }

/* Needs room for the longest entry. */
static inline uint8_t *stack_entry_write(uint8_t *at, uint64_t entry) {
    memcpy(at, &entry, ENTRY_BYTES_MAX);
    return at + stack_entry_bytes(entry);
}

/* Gives ENTRIES_END at the end of the input too. */
static inline uint64_t stack_entry_read(struct cursor *c) {
    uint64_t entry = 0;
    if (__builtin_expect(cursor_left(c) >= ENTRY_BYTES_MAX, 1))
        memcpy(&entry, c->at, ENTRY_BYTES_MAX);
    else
        memcpy(&entry, c->at, cursor_left(c));
    size_t size = stack_entry_bytes(entry);
    return cursor_take(c, size) ? entry & UINT64_MAX >> (64 - 8 * size) : ENTRIES_END;
}
