#include "symbolizer/jit/jit_code.h"

#include "base/order.h"
#include "symbolizer/jit/jit_index.h"
#include "symbolizer/jit/jitdump.h"
#include "symbolizer/jit/perf_map.h"

#define TOO_MANY_SYMBOLS "There is more generated code than can be named, so the latest was left out."

/* One stay of one piece of code at one address. */
struct load {
    struct jit_symbol symbol; /* first, so that a symbol leads back to its load */
    uint64_t from, until;
    GBytes *eh_frame;      /* borrowed; NULL if there is none, or once `cfi` has been built from it */
    struct cfi_table *cfi; /* this and `eh_frame` are under the lock */
};

struct jit_code {
    bool dump_torn, map_torn;
    bool has_tail; /* the map goes on where the jitdump ends, at `tail_time` */
    uint64_t tail_time;
    uint16_t machine;
    GStringChunk *names;   /* interned: equal names are one pointer */
    GHashTable *eh_frames; /* a set of GBytes; all of a runtime's trampolines share one */
    GPtrArray *dumped;     /* owns the loads from jitdumps */
    GPtrArray *mapped;     /* owns the loads from perf maps */
    GPtrArray *symbols;    /* the loads in use, in order of time */
    struct jit_index *index;
    GMutex lock;
};

static void load_free(void *pointer) {
    struct load *load = pointer;
    cfi_table_free(load->cfi);
    g_free(load);
}

struct jit_code *jit_code_new(uint16_t machine) {
    struct jit_code *code = g_new0(struct jit_code, 1);
    code->machine = machine;
    code->names = g_string_chunk_new(4 * JIT_MAX_NAME);
    code->eh_frames = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    code->dumped = g_ptr_array_new_with_free_func(load_free);
    code->mapped = g_ptr_array_new_with_free_func(load_free);
    code->symbols = g_ptr_array_new();
    g_mutex_init(&code->lock);
    return code;
}

void jit_code_free(struct jit_code *code) {
    if (!code) return;
    g_mutex_clear(&code->lock);
    jit_index_free(code->index);
    g_ptr_array_unref(code->symbols);
    g_ptr_array_unref(code->mapped);
    g_ptr_array_unref(code->dumped);
    g_hash_table_unref(code->eh_frames);
    g_string_chunk_free(code->names);
    g_free(code);
}

static const char *intern_name(struct jit_code *code, const char *text, size_t length) {
    char name[JIT_MAX_NAME + 1];
    length = MIN(length, (size_t)JIT_MAX_NAME);
    memcpy(name, text, length);
    name[length] = '\0';
    return g_string_chunk_insert_const(code->names, name);
}

static GBytes *intern_eh_frame(struct jit_code *code, struct cursor data) {
    if (cursor_left(&data) == 0 || cursor_left(&data) > JIT_MAX_UNWIND_DATA) return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new(data.at, cursor_left(&data));
    GBytes *known = g_hash_table_lookup(code->eh_frames, bytes);
    if (!known) g_hash_table_add(code->eh_frames, known = g_bytes_ref(bytes));
    return known;
}

static struct load *add_load(GPtrArray *loads, struct jit_symbol symbol, uint64_t time) {
    struct load *load = g_new(struct load, 1);
    *load = (struct load){.symbol = symbol, .from = time, .until = UINT64_MAX};
    g_ptr_array_add(loads, load);
    return load;
}

static void end_load(struct load *load, uint64_t time) { load->until = CLAMP(time, load->from, load->until); }

const char *jit_code_add_jitdump(struct jit_code *code, const void *data, size_t size) {
    g_autoptr(GHashTable) by_start = g_hash_table_new(g_int64_hash, g_int64_equal);
    struct jitdump_reader reader;
    jitdump_reader_init(&reader, data, size, code->machine);
    for (struct jitdump_record record; jitdump_next(&reader, &record);) {
        if (code->dumped->len >= JIT_MAX_SYMBOLS) return TOO_MANY_SYMBOLS;
        struct jit_symbol symbol = {.start = record.start, .size = record.size};
        GBytes *eh_frame;
        if (record.kind == JITDUMP_LOAD) {
            symbol.name = intern_name(code, record.name, strlen(record.name));
            eh_frame = intern_eh_frame(code, record.eh_frame);
        } else {
            struct load *old = g_hash_table_lookup(by_start, &record.old_start);
            if (!old) continue;
            g_hash_table_remove(by_start, &record.old_start);
            end_load(old, record.time);
            symbol.name = old->symbol.name;
            /* Unwind data is relative to the code's end, so it moves with code that keeps its size. */
            eh_frame = old->symbol.size == record.size ? old->eh_frame : NULL;
        }
        struct load *load = add_load(code->dumped, symbol, record.time);
        load->eh_frame = eh_frame;
        g_hash_table_replace(by_start, &load->symbol.start, load);
    }
    code->dump_torn |= reader.torn;
    return reader.damage;
}

const char *jit_code_add_perf_map(struct jit_code *code, const void *data, size_t size) {
    struct perf_map_reader reader;
    perf_map_reader_init(&reader, data, size);
    for (struct perf_map_entry entry; perf_map_next(&reader, &entry);) {
        if (code->mapped->len >= JIT_MAX_SYMBOLS) return TOO_MANY_SYMBOLS;
        const char *name = intern_name(code, entry.name, entry.name_length);
        add_load(code->mapped, (struct jit_symbol){entry.start, entry.size, name, NULL}, 0);
    }
    code->map_torn |= size && ((const char *)data)[size - 1] != '\n';
    return reader.damage;
}

const char *jit_code_add_load(struct jit_code *code, struct jit_symbol symbol, uint64_t time) {
    if (code->dumped->len >= JIT_MAX_SYMBOLS) return TOO_MANY_SYMBOLS;
    symbol.name = intern_name(code, symbol.name, strlen(symbol.name));
    if (symbol.size && symbol.size <= UINT64_MAX - symbol.start) add_load(code->dumped, symbol, time);
    return NULL;
}

const char *jit_code_add_stay(struct jit_code *code, struct jit_symbol symbol, struct cursor eh_frame,
                              uint64_t from, uint64_t until) {
    if (code->dumped->len >= JIT_MAX_SYMBOLS) return TOO_MANY_SYMBOLS;
    symbol.name = intern_name(code, symbol.name, strlen(symbol.name));
    struct load *load = add_load(code->dumped, symbol, from);
    load->eh_frame = intern_eh_frame(code, eh_frame);
    end_load(load, until);
    return NULL;
}

void jit_code_forget_stays(struct jit_code *code) { g_ptr_array_set_size(code->dumped, 0); }

void jit_code_add_map_tail(struct jit_code *code, const void *data, size_t size, uint64_t time) {
    jit_code_add_perf_map(code, data, size);
    code->has_tail = true;
    code->tail_time = time;
}

bool jit_code_lacks_tail(const struct jit_code *code) {
    return code->map_torn || (code->dump_torn && !code->mapped->len);
}

static int compare_times(const void *left, const void *right) {
    const struct load *a = *(struct load *const *)left, *b = *(struct load *const *)right;
    return ORDER(a->from, b->from);
}

static int compare_places(const void *left, const void *right) { return jit_symbols_compare(left, right); }

/* A jitdump has no record for freeing code. But code that is partly overwritten is gone as a whole. */
static void end_overwritten_loads(GPtrArray *loads) {
    g_autoptr(GTree) live = g_tree_new(compare_places);
    for (guint i = 0; i < loads->len; i++) {
        struct load *load = loads->pdata[i];
        for (struct load *old; (old = g_tree_lookup(live, &load->symbol));) {
            end_load(old, load->from);
            g_tree_remove(live, &old->symbol);
        }
        g_tree_insert(live, &load->symbol, load);
    }
}

static guint symbol_hash(const void *pointer) {
    const struct jit_symbol *symbol = pointer;
    return g_int64_hash(&symbol->start) * 31 + g_direct_hash(symbol->name);
}

static gboolean symbol_equal(const void *left, const void *right) {
    const struct jit_symbol *a = left, *b = right;
    return a->start == b->start && a->name == b->name;
}

/*
 * Returns the position after the last map entry that the jitdump has too, or 0 if they share none. Each
 * record accounts for one entry only, since the tail can load a function again at its old address.
 */
static guint find_map_tail(const struct jit_code *code) {
    if (code->mapped->len == 0) return 0;
    g_autoptr(GHashTable) unmatched = g_hash_table_new(symbol_hash, symbol_equal);
    for (guint i = 0; i < code->dumped->len; i++) {
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(unmatched, code->dumped->pdata[i]));
        g_hash_table_insert(unmatched, code->dumped->pdata[i], GUINT_TO_POINTER(count + 1));
    }
    guint tail = 0;
    for (guint i = 0; i < code->mapped->len; i++) {
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(unmatched, code->mapped->pdata[i]));
        if (count == 0) continue;
        g_hash_table_insert(unmatched, code->mapped->pdata[i], GUINT_TO_POINTER(count - 1));
        tail = i + 1;
    }
    return tail;
}

static void use_map_entries(struct jit_code *code, guint first, uint64_t time) {
    for (guint i = first; i < code->mapped->len; i++) {
        struct load *load = code->mapped->pdata[i];
        const struct jit_symbol *previous = i > 0 ? code->mapped->pdata[i - 1] : NULL;
        if (previous && symbol_equal(previous, &load->symbol) && previous->size == load->symbol.size)
            continue;
        load->from = time;
        g_ptr_array_add(code->symbols, load);
    }
}

static struct jit_index *index_loads(const GPtrArray *loads) {
    g_autofree struct jit_range *ranges = g_new(struct jit_range, loads->len);
    for (guint i = 0; i < loads->len; i++) {
        const struct load *load = loads->pdata[i];
        ranges[i] =
            (struct jit_range){load->symbol.start, load->symbol.start + load->symbol.size, load->from};
    }
    return jit_index_new(ranges, loads->len);
}

void jit_code_finish(struct jit_code *code) {
    if (code->index) return;
    g_ptr_array_sort(code->dumped, compare_times); /* stable */
    end_overwritten_loads(code->dumped);

    /* A map that shares nothing with the jitdump describes other code, and lies beneath it for all time. */
    guint tail = code->has_tail ? 0 : find_map_tail(code);
    if (tail) code->tail_time = ((struct load *)code->dumped->pdata[code->dumped->len - 1])->from;
    code->has_tail |= tail > 0;
    if (!code->has_tail) use_map_entries(code, 0, 0);
    g_ptr_array_extend(code->symbols, code->dumped, NULL, NULL);
    if (code->has_tail) use_map_entries(code, tail, code->tail_time);
    code->index = index_loads(code->symbols);
}

struct jit_lookup jit_code_find(const struct jit_code *code, uint64_t address, uint64_t time) {
    time = MIN(time, UINT64_MAX - 1); /* an `until` of UINT64_MAX means for ever */
    struct jit_index_hit hit = jit_index_find(code->index, address, time);
    if (hit.position < 0) return (struct jit_lookup){NULL, 0, hit.next_time};
    const struct load *load = code->symbols->pdata[hit.position];
    if (time >= load->until) return (struct jit_lookup){NULL, load->until, hit.next_time};
    return (struct jit_lookup){&load->symbol, load->from, MIN(load->until, hit.next_time)};
}

void jit_code_rename(struct jit_code *code, const struct jit_symbol *symbol, const char *name) {
    ((struct jit_symbol *)symbol)->name = intern_name(code, name, strlen(name));
}

void jit_code_set_context(struct jit_code *code, const void *context) {
    for (guint i = 0; i < code->symbols->len; i++)
        ((struct jit_symbol *)code->symbols->pdata[i])->context = context;
}

struct cfi_table *jit_code_cfi(struct jit_code *code, const struct jit_symbol *symbol) {
    struct load *load = (struct load *)symbol;
    g_mutex_lock(&code->lock);
    if (load->eh_frame) {
        load->cfi = cfi_table_new(&(struct cfi_sections){
            .machine = code->machine,
            .eh_frame = load->eh_frame,
            .eh_frame_address = jitdump_eh_frame_address(symbol->start, symbol->size),
        });
        load->eh_frame = NULL;
    }
    struct cfi_table *cfi = load->cfi;
    g_mutex_unlock(&code->lock);
    return cfi;
}

const GPtrArray *jit_code_symbols(const struct jit_code *code) { return code->symbols; }
