#include "symbolizer/jit/thin.h"

#include "symbolizer/jit/jitdump.h"
#include "symbolizer/jit/perf_map.h"

/* The code that is at some addresses now. Its name and its unwind data follow it. */
struct live_code {
    struct jit_symbol symbol; /* first, so that it is its own key */
    uint64_t since;
    struct cursor eh_frame;
};

/* The map has no times, so the jitdump's last load is found in it by counting its like. */
struct last_load {
    uint64_t start, time, count;
    GString *name;
};

struct thinning {
    struct jit_code *code;
    const struct needed_code *needed;
    uint16_t machine;
    bool has_header;
    struct jitdump_reader reader;
    GTree *live;
    struct last_load last;
    const char *damage;
};

static int compare_places(const void *left, const void *right, void *unused G_GNUC_UNUSED) {
    return jit_symbols_compare(left, right);
}

static struct live_code *live_code_new(struct jit_symbol symbol, uint64_t since, struct cursor eh_frame) {
    size_t length = strnlen(symbol.name, JIT_MAX_NAME), unwind_size = cursor_left(&eh_frame);
    struct live_code *live = g_malloc0(sizeof *live + length + 1 + unwind_size);
    symbol.name = memcpy(live + 1, symbol.name, length);
    *live = (struct live_code){
        symbol, since,
        cursor_over(memcpy((char *)(live + 1) + length + 1, eh_frame.at, unwind_size), unwind_size)};
    return live;
}

static void end_code(struct thinning *thinning, struct live_code *live, uint64_t until) {
    if (needed_code_overlaps(thinning->needed, live->symbol.start, live->symbol.size, live->since, until)) {
        const char *damage =
            jit_code_add_stay(thinning->code, live->symbol, live->eh_frame, live->since, until);
        if (damage) thinning->damage = damage;
    }
    g_tree_remove(thinning->live, live);
}

static void take_record(struct thinning *thinning, const struct jitdump_record *record) {
    struct jit_symbol symbol = {record->start, record->size, record->name, NULL};
    struct live_code *old = NULL, *live;
    if (record->kind == JITDUMP_MOVE) {
        old = g_tree_lookup(thinning->live, &(struct jit_symbol){.start = record->old_start, .size = 1});
        if (!old || old->symbol.start != record->old_start) return;
        symbol.name = old->symbol.name;
    }
    live = live_code_new(symbol, record->time,
                         old && old->symbol.size == symbol.size ? old->eh_frame : record->eh_frame);
    if (old) end_code(thinning, old, record->time);
    while ((old = g_tree_lookup(thinning->live, live))) end_code(thinning, old, record->time);
    g_tree_insert(thinning->live, live, live);
    thinning->last.time = record->time;
    if (record->kind != JITDUMP_LOAD) return;
    thinning->last.start = record->start;
    g_string_assign(thinning->last.name, record->name);
}

static bool is_like_last(const struct last_load *last, uint64_t start, const char *name, size_t length) {
    return start == last->start && length == last->name->len && !memcmp(name, last->name->str, length);
}

/* With `live` it reads the code, and without it counts. */
static size_t take_dump(const uint8_t *data, size_t size, void *context) {
    struct thinning *thinning = context;
    if (thinning->has_header)
        thinning->reader.input = cursor_over(data, size);
    else
        jitdump_reader_init(&thinning->reader, data, size, thinning->machine);
    if (thinning->reader.input.failed) return 0;
    thinning->has_header = true;
    const uint8_t *done = thinning->reader.input.at;
    for (struct jitdump_record record; jitdump_next(&thinning->reader, &record);
         done = thinning->reader.input.at) {
        if (thinning->live)
            take_record(thinning, &record);
        else if (record.kind == JITDUMP_LOAD)
            thinning->last.count +=
                is_like_last(&thinning->last, record.start, record.name, strlen(record.name));
    }
    return (size_t)(done - data);
}

static bool read_dump(struct thinning *thinning, struct jit_file dump) {
    thinning->has_header = false;
    return jit_file_read(dump, take_dump, thinning);
}

struct tail {
    struct last_load *last;
    GByteArray *text;
};

static size_t take_map(const uint8_t *data, size_t size, void *context) {
    struct tail *tail = context;
    struct perf_map_reader reader;
    perf_map_reader_init(&reader, data, size);
    for (struct perf_map_entry entry; tail->last->count && perf_map_next(&reader, &entry);)
        tail->last->count -= is_like_last(tail->last, entry.start, entry.name, entry.name_length);
    if (tail->last->count) return (size_t)(reader.input.at - data);
    g_byte_array_append(tail->text, reader.input.at, (guint)cursor_left(&reader.input));
    return size;
}

const char *jit_code_add_thinly(struct jit_code *code, uint16_t machine, struct jit_file dump,
                                struct jit_file map, const struct needed_code *needed) {
    g_autoptr(GString) name = g_string_new(NULL);
    struct thinning thinning = {.code = code,
                                .needed = needed,
                                .machine = machine,
                                .last.name = name,
                                .live = g_tree_new_full(compare_places, NULL, NULL, g_free)};
    bool is_sound = read_dump(&thinning, dump);
    for (GTreeNode *node; (node = g_tree_node_first(thinning.live));)
        end_code(&thinning, g_tree_node_value(node), UINT64_MAX);
    g_clear_pointer(&thinning.live, g_tree_unref);
    if (!is_sound) {
        jit_code_forget_stays(code);
        return "The jitdump is damaged.";
    }
    g_autoptr(GByteArray) text = g_byte_array_new();
    if (map.fd >= 0 && read_dump(&thinning, dump) && thinning.last.count &&
        jit_file_read(map, take_map, &(struct tail){&thinning.last, text}))
        jit_code_add_map_tail(code, text->data, text->len, thinning.last.time);
    return thinning.damage ? thinning.damage : thinning.reader.damage;
}
