#include "symbolizer/runtimes/node/code_lines.h"

#include "common/cursor.h"
#include "common/runtimes/node/line_table.h"

enum { DETOURS_FOLLOWED_MAX = 16 };

struct place {
    uint64_t key; /* an offset; or for an inlined call, an address */
    uint32_t line, column, inlining;
};

struct detour {
    uint64_t start, size, branch;
};

struct table {
    uint64_t start, ns, pieces;
    GByteArray *bytes;
    /* Few tables are ever needed, so these are made on demand. */
    GArray *places, *inlined, *detours;
    bool is_interpreted, detours_lead;
};

struct code_lines {
    GHashTable *unfinished; /* by start */
    bool are_recorded;
    GHashTable *by_symbol;
    const struct jit_code *code;
};

static void table_free(void *data) {
    struct table *table = data;
    g_byte_array_unref(table->bytes);
    g_clear_pointer(&table->places, g_array_unref);
    g_clear_pointer(&table->inlined, g_array_unref);
    g_clear_pointer(&table->detours, g_array_unref);
    g_free(table);
}

struct code_lines *code_lines_new(void) {
    struct code_lines *lines = g_new(struct code_lines, 1);
    *lines = (struct code_lines){
        .unfinished = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, table_free),
        .by_symbol = g_hash_table_new_full(NULL, NULL, NULL, table_free),
    };
    return lines;
}

void code_lines_free(struct code_lines *lines) {
    g_hash_table_unref(lines->unfinished);
    g_hash_table_unref(lines->by_symbol);
    g_free(lines);
}

static const struct jit_symbol *symbol_starting(const struct jit_code *code, uint64_t start, uint64_t ns) {
    const struct jit_symbol *symbol = jit_code_find(code, start, ns).symbol;
    return symbol && symbol->start == start ? symbol : NULL;
}

void code_lines_add(struct code_lines *lines, const struct metadata *metadata) {
    lines->are_recorded |= metadata->lines.is_last != 0;
    const struct jit_symbol *symbol = symbol_starting(lines->code, metadata->lines.start, metadata->lines.ns);
    if (!symbol) return;
    if (!metadata->lines.piece) {
        struct table *table = g_new(struct table, 1);
        *table = (struct table){
            .start = metadata->lines.start, .ns = metadata->lines.ns, .bytes = g_byte_array_new()};
        g_hash_table_replace(lines->unfinished, &table->start, table);
    }
    struct table *table = g_hash_table_lookup(lines->unfinished, &metadata->lines.start);
    if (!table || table->ns != metadata->lines.ns || table->pieces != metadata->lines.piece) return;
    table->pieces++;
    g_byte_array_append(table->bytes, (const uint8_t *)metadata->text.data, (guint)metadata->text.size);
    if (!metadata->lines.is_last) return;
    g_hash_table_steal(lines->unfinished, &table->start);
    const struct table *other = g_hash_table_lookup(lines->by_symbol, symbol);
    if (other && other->ns > table->ns)
        table_free(table);
    else
        g_hash_table_insert(lines->by_symbol, (void *)symbol, table);
}

void code_lines_begin(struct code_lines *lines, const struct jit_code *code) {
    lines->code = code;
    g_hash_table_remove_all(lines->by_symbol);
}

bool code_lines_are_recorded(const struct code_lines *lines) { return lines->are_recorded; }

static void read_place(struct cursor *input, uint64_t key, uint32_t *line, GArray *out) {
    *line += (uint32_t)unzigzag(cursor_varint(input));
    struct place place = {.key = key, .line = *line};
    place.column = (uint32_t)cursor_varint(input);
    place.inlining = (uint32_t)cursor_varint(input);
    g_array_append_val(out, place);
}

static void decode(struct table *table) {
    table->places = g_array_new(FALSE, FALSE, sizeof(struct place));
    table->inlined = g_array_new(FALSE, FALSE, sizeof(struct place));
    table->detours = g_array_new(FALSE, FALSE, sizeof(struct detour));
    struct cursor input = cursor_over(table->bytes->data, table->bytes->len);
    uint32_t line = 0;
    for (uint64_t offset = 0; cursor_left(&input);) {
        uint64_t head = cursor_varint(&input), value = head >> LINE_ROW_BITS;
        enum line_row kind = head & ((1 << LINE_ROW_BITS) - 1);
        if (kind == LINE_ROW_PLACE) {
            read_place(&input, offset += value, &line, table->places);
        } else if (kind == LINE_ROW_INLINED) {
            read_place(&input, value, &line, table->inlined);
        } else if (kind == LINE_ROW_DETOUR) {
            struct detour detour = {.start = value, .size = cursor_varint(&input)};
            detour.branch = cursor_varint(&input);
            g_array_append_val(table->detours, detour);
        } else {
            table->is_interpreted |= value == LINE_RULE_INTERPRETED;
            table->detours_lead |= value == LINE_RULE_DETOURS_LEAD;
        }
    }
    if (input.failed) g_array_set_size(table->places, 0);
}

void code_lines_list_inlined(struct code_lines *lines, struct needed_code *needed) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, lines->by_symbol);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        struct table *table = value;
        if (!table->places) decode(table);
        for (guint i = 0; i < table->inlined->len; i++)
            needed_code_add(needed, g_array_index(table->inlined, struct place, i).key, table->ns);
    }
}

/* How many places start at or before the offset. */
static guint places_up_to(const struct table *table, uint64_t offset) {
    guint low = 0, high = table->places->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(table->places, struct place, middle).key <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The one that starts nearest before the offset, and of several ways into it the first. */
static const struct detour *detour_at(const struct table *table, uint64_t offset) {
    const struct detour *found = NULL;
    for (guint i = 0; i < table->detours->len; i++) {
        const struct detour *detour = &g_array_index(table->detours, struct detour, i);
        if (offset - detour->start < detour->size && (!found || detour->start > found->start)) found = detour;
    }
    return found;
}

static const struct place *place_at(const struct table *table, uint64_t offset) {
    bool takes_next = false;
    for (int followed = 0; followed < DETOURS_FOLLOWED_MAX; followed++) {
        guint count = places_up_to(table, offset);
        const struct place *place = count ? &g_array_index(table->places, struct place, count - 1) : NULL;
        const struct detour *detour = takes_next ? NULL : detour_at(table, offset);
        if (takes_next)
            return count < table->places->len ? &g_array_index(table->places, struct place, count) : NULL;
        if (!detour || (place && place->key >= detour->start)) return place;
        offset = detour->branch;
        takes_next = table->detours_lead;
    }
    return NULL;
}

/* Returns false if the chain of inlined calls does not lead out to the code's own function. */
static bool add_places(const struct code_lines *lines, const struct table *table,
                       const struct jit_symbol *symbol, const struct place *place, GArray *out) {
    for (guint depth = 0; depth <= table->inlined->len && place->inlining <= table->inlined->len; depth++) {
        const struct place *call =
            place->inlining ? &g_array_index(table->inlined, struct place, place->inlining - 1) : NULL;
        struct running_place running = {call ? symbol_starting(lines->code, call->key, table->ns) : symbol,
                                        place->line, place->column};
        /* A function from the start-up snapshot can have no named code, and no frame when it is interpreted.
         */
        if (running.function) g_array_prepend_val(out, running);
        if (!call) return true;
        place = call;
    }
    return false;
}

GArray *code_lines_find(struct code_lines *lines, const struct jit_symbol *symbol, uint64_t address,
                        uint32_t position) {
    GArray *places = g_array_new(FALSE, FALSE, sizeof(struct running_place));
    struct table *table = g_hash_table_lookup(lines->by_symbol, symbol);
    if (table && !table->places) decode(table);
    const struct place *place =
        table ? place_at(table, table->is_interpreted ? position : address - symbol->start) : NULL;
    if (place && add_places(lines, table, symbol, place, places)) return places;
    struct running_place unknown = {.function = symbol};
    return g_array_append_val(g_array_set_size(places, 0), unknown);
}
