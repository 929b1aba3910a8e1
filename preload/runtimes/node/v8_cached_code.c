#include "preload/runtimes/node/v8_cached_code.h"

#include "common/hash.h"
#include "preload/record/recorder.h"

enum { ENTRIES_MAX = 1 << 20 };

/* A copy of the interpreter's entry. */
struct entry {
    uint64_t address;
    uint32_t function; /* a hash of its name and file */
    uint32_t line, column;
    bool is_corrected;
};

/* The entries that wait for their bytecode. When a function is compiled from source, there is one. */
static THREAD_LOCAL struct {
    struct entry first, *others;
    uint32_t count, next;
} waiting;

static struct entry *entry_at(uint32_t index) { return index ? &waiting.others[index - 1] : &waiting.first; }

static uint32_t cut_number(const char *name, size_t *size) {
    uint32_t value = 0;
    for (uint32_t unit = 1; *size && name[*size - 1] >= '0' && name[*size - 1] <= '9'; unit *= 10)
        value += unit * (uint32_t)(name[--*size] - '0');
    if (*size && name[*size - 1] == ':') --*size;
    return value;
}

/* Reads `tag:<tier>function file:line:column`. Returns false for the tiers above the interpreter. */
static bool read_entry(const struct v8_code_event *event, struct entry *out) {
    const char *colon = memchr(event->name, ':', event->name_size);
    size_t size = colon ? event->name_size - (size_t)(colon - event->name) : 0;
    if (size < strlen(":o*") || strchr("^+*", colon[colon[1] == 'o' ? 2 : 1])) return false;
    *out = (struct entry){.address = (uint64_t)event->start};
    out->column = cut_number(colon, &size);
    out->line = cut_number(colon, &size);
    out->function = (uint32_t)hash_bytes(colon, size);
    return true;
}

static void record_corrections(struct text *text) {
    record_metadata(&(struct metadata){
        .kind = METADATA_CODE_PLACES, .text = {text->data, text->length}, .clock = {clock_ticks(false)}});
    *text = text_over(text->data, text->capacity);
}

static void finish(void) {
    enum { LINE_BYTES_MAX = 48 };
    char buffer[METADATA_TEXT_MAX];
    struct text text = text_over(buffer, sizeof buffer);
    for (uint32_t i = 0; i < waiting.count; i++) {
        const struct entry *entry = entry_at(i);
        if (!entry->is_corrected) continue;
        const uint64_t numbers[] = {entry->address, entry->line, entry->column};
        for (size_t n = 0; n < 3; n++) {
            text_add_number(&text, numbers[n], 10);
            text_add(&text, " ");
        }
        if (text.length + LINE_BYTES_MAX > sizeof buffer) record_corrections(&text);
    }
    if (text.length) record_corrections(&text);
    if (waiting.others) sys_unmap_private(waiting.others, ENTRIES_MAX * sizeof *waiting.others);
    memset(&waiting, 0, sizeof waiting);
}

static void see_entry(const struct entry *entry) {
    if (waiting.next) finish();
    if (waiting.count && !waiting.others) waiting.others = sys_map_private(ENTRIES_MAX * sizeof *entry);
    if (!waiting.count || (waiting.others && waiting.count <= ENTRIES_MAX))
        *entry_at(waiting.count++) = *entry;
    else if (!waiting.others)
        record_warning("For lack of memory, some JS functions from a code cache may have wrong lines.");
}

static void see_bytecode(const struct entry *bytecode) {
    uint32_t index = waiting.next;
    while (index < waiting.count && entry_at(index)->function != bytecode->function) index++;
    if (index == waiting.count) return;
    struct entry *entry = entry_at(index);
    entry->is_corrected = entry->line != bytecode->line || entry->column != bytecode->column;
    entry->line = bytecode->line;
    entry->column = bytecode->column;
    waiting.next = index + 1;
    if (waiting.next == waiting.count) finish();
}

void v8_cached_code_see(const struct v8_code_event *event) {
    struct entry entry;
    if (read_entry(event, &entry)) (event->code_type == V8_BYTECODE ? see_bytecode : see_entry)(&entry);
}
