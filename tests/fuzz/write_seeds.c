/* write_seeds ELF CORPUS: writes the binary seeds, with the product's own writers. See scripts/fuzz. */
#include <unistd.h>

#include "common/events.h"
#include "common/ring_file.h"
#include "symbolizer/store/harvest.h"
#include "symbolizer/store/stored.h"
#include "symbolizer/unwind/folded_events.h"
#include "symbolizer/unwind/folded_stacks.h"
#include "tests/fuzz/run_script.h"

enum { CODE = 0x400000, JIT_CODE = 0x900000, STACK_TOP = 0x7000000 };

static const char perf_map[] = "900100 40 py::work:/app/a.py\n900200 40 JS:*grow /app/a.js:3:7\n";

static void put(GByteArray *out, uint64_t value, guint size) {
    g_byte_array_append(out, (uint8_t *)&value, size);
}

static void add_step(GByteArray *out, enum run_step step, uint8_t target, uint16_t number, const void *bytes,
                     size_t size) {
    put(out, step | (uint64_t)target << 8 | (uint64_t)number << 16 | size << 32, 6);
    g_byte_array_append(out, bytes, size);
}

static void add_jit_record(GByteArray *out, uint32_t kind, const uint64_t *words, size_t count,
                           const void *tail, size_t size) {
    put(out, kind | (16 + count * 8 + size) << 32, 8);
    put(out, out->len, 8);
    g_byte_array_append(out, (const uint8_t *)words, count * 8);
    g_byte_array_append(out, tail, size);
}

static GByteArray *jitdump(void) {
    enum { LOAD = 0, MOVE = 1, UNWINDING = 4 };
    static const char name[] = "JS:*f file:///a%20b.js:1:2\0sixteen bytes..";
    static const uint8_t eh_frame[] = {
        20, 0, 0, 0, 0,  0, 0, 0, 1,    'z',  'R',  0,    1,  0x78, 16, 1, 0x1b, 12,   7,  8,  0x90, 1, 0, 0,
        16, 0, 0, 0, 28, 0, 0, 0, 0xd0, 0xff, 0xff, 0xff, 16, 0,    0,  0, 0,    0x41, 14, 16, 0,    0, 0, 0};
    GByteArray *out = g_byte_array_new();
    const uint32_t header[10] = {0x4a695444, 1, sizeof header, EM_X86_64};
    g_byte_array_append(out, (const uint8_t *)header, sizeof header);
    add_jit_record(out, UNWINDING, (uint64_t[]){sizeof eh_frame, 0, sizeof eh_frame}, 3, eh_frame,
                   sizeof eh_frame);
    add_jit_record(out, LOAD, (uint64_t[]){0, JIT_CODE, JIT_CODE, 16, 1}, 5, name, sizeof name);
    add_jit_record(out, MOVE, (uint64_t[]){0, JIT_CODE + 64, JIT_CODE, JIT_CODE + 64, 16, 1}, 6, "", 0);
    return out;
}

static size_t write_metadata(uint8_t *start, const struct module_identity *identity) {
    struct metadata_bytes id = {(const char *)identity->build_id, identity->build_id_size};
    const struct metadata metadata_records[] = {
        {METADATA_CLOCK, 1, 1, .clock = {1}},
        {METADATA_PROCESS, 1, 2, metadata_string("app"), .start = {10, 1, 9, 0, 0}},
        {METADATA_THREAD, 1, 3, metadata_string("main"), .thread = {1, 10}},
        {METADATA_THREAD_NAME, 1, 4, metadata_string("work"), .thread = {1, 10}},
        {METADATA_PLACE, 1, 5, metadata_string("/module"),
         .place = {CODE, CODE + 0x2000, 0, 0, identity->file_size, 0, id}},
        {METADATA_JIT_FILE, 1, 6, .jit = {.kind = JIT_FILE_JITDUMP}},
        {METADATA_JIT_FILE, 1, 6, metadata_string("/perf-10.map"), .jit = {.kind = JIT_FILE_PERF_MAP}},
        {METADATA_PERF_MAP_LINE, 1, 7, .text = metadata_string("900300 20 py::f:/a.py\n")},
        {METADATA_PROCESS, 2, 121, metadata_string("app"), .start = {11, 1, 10, 1, 120}},
        {METADATA_RSS, 1, 122, .rss = {4096}},
        {METADATA_RUNTIME, 1, 123, .text = metadata_string("V8 11.3")},
        {METADATA_OBJECTS, 1, 124, .objects = {64, 0}},
        {METADATA_CODE, 1, 125, metadata_string("JS:~g /app/a.js:1:1"), .code = {JIT_CODE + 0x400, 64, 0}},
        {METADATA_RANGE, 1, 126, .range = {RANGE_STACK, STACK_TOP - 0x1000, STACK_TOP}},
        {METADATA_PAGE_FILE, 0, 127, metadata_string("module"), .page_file = {1}},
        {METADATA_PAGES, 1, 140, metadata_string("\1\2\2\15\4\1\14\2\26"), .pages = {0x8000, 12}},
        {METADATA_REGION_BEGIN, 1, 141, .text = metadata_string("phase")},
        {METADATA_REGION_END, 1, 150, .text = metadata_string("phase")},
        {METADATA_MEMORY_LIMIT, 1, 151, .limit = {0x10000, 0}},
        {METADATA_EXIT_BEGUN, 1, .ticks = 299},
        {METADATA_EXEC, 2, 300, metadata_string("/static"), .child = {11, 1, 1}},
        {METADATA_EXEC_FAILED, 2, 301, .child = {11, 1, 0}},
        {METADATA_UNPLACE, 1, 302, .place = {.start = CODE, .end = CODE + 0x1000}},
        {METADATA_WARNING, 1, 303, .text = metadata_string("Oh.")},
        {METADATA_EXIT, 1, .ticks = 400},
        {METADATA_GONE, 2, 401, .child = {11, 1, 0}},
        {METADATA_CLOCK, 1, 500, .clock = {500}},
    };
    uint8_t *at = start;
    for (size_t i = 0; i < G_N_ELEMENTS(metadata_records); i++) at = metadata_write(at, &metadata_records[i]);
    return (size_t)(at - start);
}

static size_t write_events(uint8_t *start, uint32_t process, uint64_t pc, enum unwind_mode mode) {
    struct event_context context;
    uint8_t *at = thread_record_write(start, &context, (struct thread_record){process, 1, 100});
    const uint64_t chain[] = {pc + 20, JIT_CODE + 0x110, JIT_CODE + 0x210, pc + 5};
    const uint64_t entries[] = {
        stack_entry(ENTRY_CONTROL, CONTROL_SCRIPT, 1),
        stack_entry(ENTRY_CONTROL, CONTROL_SCRIPT_ANCHOR, STACK_TOP - 64),
        stack_entry(ENTRY_CONTROL, CONTROL_SCRIPT, 2),
        stack_entry(ENTRY_CONTROL, CONTROL_SCRIPTS_KEPT, 1),
        stack_entry(ENTRY_CONTROL, CONTROL_SCRIPT_LINE, 3),
        stack_entry(ENTRY_CONTROL, CONTROL_TOP, STACK_TOP),
        stack_entry(ENTRY_CONTROL, REGISTER_SP, STACK_TOP - 128),
        stack_entry(ENTRY_CONTROL, REGISTER_PC, pc + 1),
        stack_entry(ENTRY_CONTROL, REGISTER_FP, 33),
        stack_entry(ENTRY_ADDRESS, 0, JIT_CODE + 0x110),
        stack_entry(ENTRY_ADDRESS, 0, LINE_WORD_TAG | 7),
        stack_entry(ENTRY_ADDRESS, 0, JIT_CODE + 0x210),
        stack_entry(ENTRY_LINK, 1, 32),
        stack_entry(ENTRY_ADDRESS, 0, pc + 20),
    };
    if (mode == UNWIND_FP) {
        at = mempcpy(mempcpy(at, (uint8_t[]){RECORD_CHAIN, 0, G_N_ELEMENTS(chain)}, 3), chain, sizeof chain);
    } else {
        *at++ = RECORD_STACK;
        for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) at = stack_entry_write(at, entries[i]);
        at = stack_entry_write(at, ENTRIES_END);
    }
    static const struct event events[] = {
        {110, 0x1000, 24, 0, RECORD_ALLOCATE},
        {111, 0x1000, 0, 0, RECORD_FREE},
        {112, 0x1020, 99, 0, RECORD_ALLOCATE},
        {113, 0x10000, 0x4000, PAGES_COUNTED, RECORD_MAP},
        {130, 0x11000, 0x1000, PAGES_RESERVED, RECORD_PROTECT},
        {131, 0x12000, 0x1000, 0, RECORD_REMAP_FROM},
        {132, 0x20000, 0x2000, 0, RECORD_REMAP_TO},
        {133, 0, 0, 0, RECORD_WAIT_BEGUN},
        {134, 0x20010, 56, 5, RECORD_OBJECT_BLOCK},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) at = event_write(at, &context, &events[i]);
    return (size_t)(at - start);
}

static void add_ring_file(GByteArray *out, const uint8_t *events, size_t size) {
    struct ring_file_geometry geometry = {1, 4, {4, 4}};
    struct ring_file_header header = {.ready = 1, .used = 1};
    memcpy(&header, &geometry, sizeof geometry);
    size_t ring = ring_file_ring_offset(&geometry, 0);
    const uint64_t segment[] = {5 << 2 | SEGMENT_OPEN, UINT64_C(7) << 32 | size, 100, 2};
    add_step(out, RUN_WRITE, FILE_RINGS, 0, &header, offsetof(struct ring_file_header, probe));
    add_step(out, RUN_WRITE, FILE_RINGS, sizeof header, (uint64_t[]){UINT64_C(2) << 32 | 11, 11}, 16);
    add_step(out, RUN_WRITE, FILE_RINGS, ring, segment, sizeof segment);
    add_step(out, RUN_WRITE, FILE_RINGS, ring + sizeof(struct segment), events, size);
    add_step(out, RUN_RESIZE, FILE_RINGS, ring_file_ring_offset(&geometry, 1), "", 0);
}

static GByteArray *run_script(const struct elf_file *file, enum unwind_mode mode, bool with_module) {
    GByteArray *out = g_byte_array_new();
    uint8_t bytes[4096];
    uint64_t pc = CODE + elf_file_section(file, ".text")->sh_offset;
    struct run_control control = {.unwind = mode};
    size_t from = offsetof(struct run_control, use_counter);
    add_step(out, RUN_WRITE, FILE_CONTROL, from, (uint8_t *)&control + from, sizeof control - from);
    add_step(out, RUN_OPTIONS, 0, 115, "", 0);
    add_step(out, RUN_METADATA, 0, 0, bytes, write_metadata(bytes, &file->identity));
    add_step(out, RUN_EVENTS, 0, 0, bytes, write_events(bytes, 1, pc, mode));
    add_ring_file(out, bytes, write_events(bytes, 2, pc, mode));
    g_autoptr(GByteArray) dump = jitdump();
    add_step(out, RUN_WRITE, FILE_JITDUMP, 0, dump->data, dump->len);
    add_step(out, RUN_WRITE, FILE_PERF_MAP, 0, perf_map, strlen(perf_map));
    g_autoptr(GBytes) elf = source_read_bytes(file->source, 0, file->source->size);
    if (with_module)
        add_step(out, RUN_WRITE, FILE_MODULE, 0, g_bytes_get_data(elf, NULL), g_bytes_get_size(elf));
    return out;
}

static GByteArray *checkpoint_script(const struct elf_file *file) {
    static const uint8_t start[1 + CHECKPOINT_CHANGE_BYTES] = {133};
    return g_byte_array_prepend(run_script(file, UNWIND_FP, false), start, sizeof start);
}

/* The version alone makes the other reader take the events. */
static GByteArray *format_1_script(const struct elf_file *file) {
    GByteArray *out = run_script(file, UNWIND_DWARF, false);
    add_step(out, RUN_WRITE, FILE_CONTROL, offsetof(struct run_control, version), "\1", 1);
    return out;
}

static GByteArray *folded_events(void) {
    struct decoded_event events[] = {{110, 0x1000, 24, 1, RECORD_ALLOCATE, 0},
                                     {111, 0x1000, 0, 0, RECORD_FREE, 0},
                                     {112, 0x1000, 24, 1, RECORD_ALLOCATE, 0},
                                     {113, 0x10000, 0x4000, 2, RECORD_MAP, PAGES_COUNTED}};
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct event_span));
    g_array_append_vals(spans, (&(struct event_span){1, 1, G_N_ELEMENTS(events)}), 1);
    struct event_model *model = event_model_new();
    GByteArray *out = g_byte_array_new();
    folded_events_write(
        model, &(struct batch){.events = events, .count = G_N_ELEMENTS(events), .spans = spans}, 0, out);
    event_model_free(model);
    return out;
}

/* The last two streams stand for folded events and their stacks: here two places, and a node for each. */
static GByteArray *folded_script(const struct elf_file *file) {
    static const uint8_t stacks[] = {0,
                                     2,
                                     1,
                                     0x80,
                                     0x88,
                                     0x80,
                                     2,
                                     100,
                                     0,
                                     0x90,
                                     0x82,
                                     0xc0,
                                     4,
                                     0,
                                     1,
                                     2,
                                     0,
                                     1,
                                     STORED_MARKERS,
                                     STORED_MARKERS + 1,
                                     0,
                                     0};
    GByteArray *out = run_script(file, UNWIND_DWARF, false);
    g_autoptr(GByteArray) events = folded_events();
    add_step(out, RUN_EVENTS, UINT8_MAX, 0, stacks, sizeof stacks);
    add_step(out, RUN_EVENTS, UINT8_MAX - 1, 0, events->data, events->len);
    return out;
}

static bool save(const char *path, GByteArray *taken) {
    g_autoptr(GByteArray) bytes = taken;
    return g_file_set_contents(path, (char *)bytes->data, bytes->len, NULL);
}

int main(int argc, char **argv) {
    g_autoptr(Source) source = argc == 3 ? source_open(argv[1]) : NULL;
    g_autoptr(ElfFile) file = source ? elf_file_parse(source) : NULL;
    if (!file || chdir(argv[2])) return 2;
    g_autoptr(Contents) contents = harvest_contents(file, "/module", NULL, PARTS_ALL);
    int fd = open("module/stored", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    return !(stored_write(fd, contents) && !close(fd) && save("jit/dump", jitdump()) &&
             save("run/dwarf", run_script(file, UNWIND_DWARF, true)) &&
             save("run/no-module", run_script(file, UNWIND_DWARF, false)) &&
             save("compact/dump", jitdump()) && save("checkpoint/chains", checkpoint_script(file)) &&
             save("folded/events", folded_events()) && save("run/folded", folded_script(file)) &&
             save("run/format-1", format_1_script(file)) &&
             save("run/chains", run_script(file, UNWIND_FP, false)));
}
