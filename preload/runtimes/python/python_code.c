#include "preload/runtimes/python/python_code.h"

#include "common/hash.h"
#include "common/text.h"
#include "preload/record/script_names.h"

enum { CACHE_BITS = 13, DEATH_BITS = 12, NAME_BYTES = 960, CODE_UNIT_BYTES = 2, OWNED_BY_GENERATOR = 1 };

#define NOT_BEGUN (UINT64_C(1) << 32)
#define WHOLE_CODE UINT64_MAX

static struct {
    size_t function, file;
    size_t first_traceable, instructions; /* from 3.11 on */
} offsets;

/* Threads write these without a lock, so `check` must show a torn one. */
static struct cached {
    _Atomic uint64_t check; /* key ^ name ^ line */
    _Atomic uint64_t name, line;
} cache[1 << CACHE_BITS];

/* For the code objects whose addresses have each hash. It is part of their keys, as addresses are reused. */
static _Atomic uint32_t deaths[1 << DEATH_BITS];
static python_destructor *destroy_code;

static void on_code_death(void *code) {
    deaths[hash_index((uint64_t)code, DEATH_BITS)]++;
    destroy_code(code);
}

static size_t member_offset(const char *name) {
    enum { MEMBERS_AFTER_HEADER = 224 };
    /* `PyMemberDef` */
    const struct {
        const char *name;
        size_t type, offset, flags, text;
    } *member = FIELD(void *, python.code_type, python.header_bytes + MEMBERS_AFTER_HEADER);
    struct range own = object_range(python.object);
    for (; range_holds(&own, (uint64_t)member) && range_holds(&own, (uint64_t)member->name); member++)
        if (!strcmp(member->name, name)) return member->offset;
    return 0;
}

bool python_code_start(void) {
    offsets.function = member_offset(python.minor >= 11 ? "co_qualname" : "co_name");
    offsets.file = member_offset("co_filename");
    if (!offsets.function || !offsets.file) return false;
    /* The instructions follow the type's `tp_basicsize`. Before them are `co_extra`, and a thread's own copy.
     */
    offsets.instructions = FIELD(size_t, python.code_type, python.header_bytes + 2 * sizeof(void *));
    offsets.first_traceable =
        offsets.instructions - (python.is_free_threaded && python.minor >= 14 ? 3 : 2) * sizeof(void *);
    /* An earlier libpython may have been closed, or the names were of another run. */
    for (size_t i = 0; destroy_code && i < 1 << DEATH_BITS; i++) deaths[i]++;
    if (*python_destructor_of(python.code_type) != on_code_death)
        destroy_code = *python_destructor_of(python.code_type);
    *python_destructor_of(python.code_type) = on_code_death;
    return true;
}

/* Python's own encoder allocates, and needs the GIL. */
void python_add_string(struct text *text, void *string) {
    enum { ESCAPED_BYTES = 0xdc80 };
    for (ssize_t i = 0, length = python.string_length(string); i < length && !text->cut; i++) {
        uint32_t point = python.string_character(string, i);
        size_t more =
            point - ESCAPED_BYTES < 0x80 ? 0 : (size_t)(point > 0x7f) + (point > 0x7ff) + (point > 0xffff);
        char bytes[4] = {(char)(more ? 0xff80U >> more | point >> 6 * more : point)};
        for (size_t n = 1; n <= more; n++) bytes[n] = (char)(0x80 | (point >> 6 * (more - n) & 0x3f));
        text_add_bytes(text, bytes, more + 1);
    }
}

INLINE uint64_t key_of(const void *code, uint64_t position) {
    uint64_t age =
        atomic_load_explicit(&deaths[hash_index((uint64_t)code, DEATH_BITS)], memory_order_relaxed);
    uint64_t key = ((uint64_t)code + (age << 40)) * 0xbf58476d1ce4e5b9;
    return (key ^ key >> 29) + position * 0x94d049bb133111eb;
}

struct place {
    uint64_t name, line;
};

INLINE bool look_up(uint64_t key, struct place *out) {
    const struct cached *entry = &cache[key >> (64 - CACHE_BITS)];
    *out = (struct place){atomic_load_explicit(&entry->name, memory_order_relaxed),
                          atomic_load_explicit(&entry->line, memory_order_relaxed)};
    return (atomic_load_explicit(&entry->check, memory_order_relaxed) ^ out->name ^ out->line) == key;
}

static struct place keep(uint64_t key, struct place place) {
    struct cached *entry = &cache[key >> (64 - CACHE_BITS)];
    atomic_store_explicit(&entry->name, place.name, memory_order_relaxed);
    atomic_store_explicit(&entry->line, place.line, memory_order_relaxed);
    atomic_store_explicit(&entry->check, key ^ place.name ^ place.line, memory_order_relaxed);
    return place;
}

static uint64_t name_of(struct writer *writer, void *code) {
    struct place known;
    uint64_t key = key_of(code, WHOLE_CODE);
    if (look_up(key, &known)) return known.name;
    char buffer[NAME_BYTES];
    struct text text = text_over(buffer, sizeof buffer);
    text_add(&text, "py::");
    python_add_string(&text, FIELD(void *, code, offsets.function));
    text_add(&text, ":");
    python_add_string(&text, FIELD(void *, code, offsets.file));
    return keep(key, (struct place){script_frames_name(writer, buffer), 0}).name;
}

/* Of the running instruction, in bytes. */
static int offset_of(void *frame, const void *code, uint64_t position) {
    switch (python.minor) {
    case 9:
        return (int)position;
    case 10:
        return (int)position * CODE_UNIT_BYTES;
    case 11:
        return (int)(position - (uintptr_t)code - offsets.instructions);
    default:
        return python.frame_offset(frame);
    }
}

static COLD struct place read_place(struct writer *writer, void *frame, void *code, uint64_t position) {
    int offset = offset_of(frame, code, position), line = 0, unused;
    /* PyCode_Addr2Line takes a lock in some free-threaded builds. */
    if (python.location_at)
        python.location_at(code, offset, &line, &unused, &unused, &unused);
    else
        line = python.line_at(code, offset);
    bool has_begun =
        python.minor < 11 || offset >= FIELD(int, code, offsets.first_traceable) * CODE_UNIT_BYTES;
    return (struct place){name_of(writer, code),
                          (uint64_t)(line > 0 && line < LINE_LIMIT ? line : 0) | (has_begun ? 0 : NOT_BEGUN)};
}

bool python_code_describe(struct writer *writer, void *frame, void *code, struct script_frame *out) {
    const struct python_layout *layout = &python.layout;
    uint64_t position =
        layout->owner ? FIELD(uint64_t, frame, layout->position) : FIELD(uint32_t, frame, layout->position);
    uint64_t key = key_of(code, position);
    struct place place;
    if (unlikely(!look_up(key, &place))) place = keep(key, read_place(writer, frame, code, position));
    out->name = place.name;
    out->line = (uint32_t)place.line;
    return !(place.line & NOT_BEGUN) || FIELD(uint8_t, frame, layout->owner) == OWNED_BY_GENERATOR;
}
