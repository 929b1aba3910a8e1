#include "symbolizer/unwind/folded_stacks.h"

#include "common/events.h"
#include "symbolizer/unwind/code_cache.h"

enum { ITEMS_IN_CHUNK = 16384, ITEM_BYTES_MAX = 30, KNOWN_BITS = 16 };
/* Each frame can have a gap beside it. */
enum { PATH_MAX_NODES = 2 * STACK_DEPTH_MAX + SCRIPT_DEPTH_MAX + 1 };

struct stack_store folded_stacks_write(struct stack_store stored, const struct code_table *code,
                                       const struct stack_table *stacks, GByteArray *out) {
    struct stack_store next = stored;
    next.places = MIN(code_table_count(code), stored.places + ITEMS_IN_CHUNK);
    next.stacks = MIN(stack_table_count(stacks) - 1, stored.stacks + ITEMS_IN_CHUNK);
    size_t items = next.places - stored.places + next.stacks - stored.stacks;
    uint8_t *at = g_byte_array_set_size(out, items ? (guint)(items + 1) * ITEM_BYTES_MAX : 0)->data;
    if (!items) return next;
    at = put_varint(put_varint(at, stored.first_place + stored.places), next.places - stored.places);
    for (uint32_t id = stored.places; id < next.places; id++) {
        const struct location *location = code_table_location(code, id);
        struct sighting seen = location->sighting;
        at = put_varint(put_varint(at, location->path ? seen.process->id : 0), seen.address);
        if (location->path) at = put_varint(at, seen.ticks);
    }
    at = put_varint(put_varint(at, stored.first_stack + stored.stacks + 1), next.stacks - stored.stacks);
    const struct stack_node *nodes = stack_table_nodes(stacks);
    for (uint32_t id = stored.stacks + 1; id <= next.stacks; id++)
        at = put_varint(at, nodes[id].parent ? id - nodes[id].parent : 0);
    for (uint32_t id = stored.stacks + 1; id <= next.stacks; id++)
        at = put_varint(at, nodes[id].location >= MARKER_FIRST
                                ? nodes[id].location - MARKER_FIRST
                                : stored.first_place + nodes[id].location + STORED_MARKERS);
    for (uint32_t id = stored.stacks + 1; id <= next.stacks; id++) at = put_varint(at, nodes[id].line);
    g_byte_array_set_size(out, (guint)(at - out->data));
    return next;
}

/* Items by number. Damage can leave holes. */
struct numbered {
    GArray *items;
    GArray *runs; /* in order */
};

struct numbered_run {
    uint64_t first, count;
    guint index;
};

struct place {
    uint64_t address, ticks;
    const struct profile_process *process; /* NULL: the event's */
    const struct location *_Atomic location;
};

struct folded_node {
    struct stack_node stored;
    _Atomic uint32_t stack; /* once it is found, if it is the same for every event */
};

struct folded_stacks {
    struct numbered places, nodes;
};

/* Returns the new items, zeroed; or NULL. */
static void *read_run(struct numbered *all, struct cursor *chunk, size_t *count) {
    struct numbered_run run = {.first = cursor_varint(chunk), .index = all->items->len};
    struct numbered_run *last =
        all->runs->len ? &g_array_index(all->runs, struct numbered_run, all->runs->len - 1) : NULL;
    run.count = cursor_varint(chunk);
    if (run.count > MIN(cursor_left(chunk), ITEMS_IN_CHUNK) || run.first > UINT32_MAX - run.count ||
        (last && run.first < last->first + last->count))
        cursor_fail(chunk);
    if (!(*count = chunk->failed ? 0 : run.count)) return NULL;
    if (last && run.first == last->first + last->count)
        last->count += run.count;
    else
        g_array_append_val(all->runs, run);
    g_array_set_size(all->items, run.index + (guint)run.count);
    return all->items->data + (size_t)run.index * g_array_get_element_size(all->items);
}

static int compare_with_run(const void *number, const void *item) {
    const struct numbered_run *run = item;
    return *(const uint32_t *)number < run->first ? -1 : *(const uint32_t *)number >= run->first + run->count;
}

static inline void *find_item(const struct numbered *all, uint32_t number, size_t item_size) {
    const struct numbered_run *run =
        all->runs->len ? bsearch(&number, all->runs->data, all->runs->len, sizeof *run, compare_with_run)
                       : NULL;
    return run ? all->items->data + (run->index + number - run->first) * item_size : NULL;
}

static void read_chunk(struct folded_stacks *folded, const struct profile *profile, struct cursor *chunk) {
    size_t count;
    struct place *places = read_run(&folded->places, chunk, &count);
    for (size_t i = 0; i < count; i++) {
        uint32_t process = (uint32_t)cursor_varint(chunk);
        places[i].process = process ? profile_process(profile, process) : NULL;
        places[i].address = cursor_varint(chunk);
        places[i].ticks = process ? cursor_varint(chunk) : 0;
    }
    uint64_t first = cursor_varint(&(struct cursor){chunk->at, chunk->end, false});
    struct folded_node *nodes = read_run(&folded->nodes, chunk, &count);
    for (size_t i = 0; i < count; i++) {
        uint64_t back = cursor_varint(chunk);
        nodes[i].stored.parent = back && back < first + i ? (uint32_t)(first + i - back) : STACK_ROOT;
    }
    for (size_t i = 0; i < count; i++) nodes[i].stored.location = (uint32_t)cursor_varint(chunk);
    for (size_t i = 0; i < count; i++) nodes[i].stored.line = (uint32_t)cursor_varint(chunk);
}

struct folded_stacks *folded_stacks_new(const struct profile *profile) {
    struct folded_stacks *folded = g_new(struct folded_stacks, 1);
    *folded = (struct folded_stacks){{g_array_new(FALSE, TRUE, sizeof(struct place)),
                                      g_array_new(FALSE, FALSE, sizeof(struct numbered_run))},
                                     {g_array_new(FALSE, TRUE, sizeof(struct folded_node)),
                                      g_array_new(FALSE, FALSE, sizeof(struct numbered_run))}};
    struct chunk_reader *reader = chunk_reader_new();
    for (guint i = 0; i < profile->index.chunks->len; i++) {
        const struct chunk *chunk = &g_array_index(profile->index.chunks, struct chunk, i);
        struct cursor bytes;
        if (chunk->header.kind == CHUNK_FOLDED_STACKS && chunk_load(reader, chunk, &bytes))
            read_chunk(folded, profile, &bytes);
    }
    chunk_reader_free(reader);
    return folded;
}

void folded_stacks_free(struct folded_stacks *folded) {
    g_array_unref(folded->places.items);
    g_array_unref(folded->places.runs);
    g_array_unref(folded->nodes.items);
    g_array_unref(folded->nodes.runs);
    g_free(folded);
}

/* What a number stands for in one process, for ticks in [from, until). Without a process, that is so
 * everywhere. */
struct known_stack {
    uint32_t number, stack;
    uint64_t from, until;
    const struct profile_process *process;
};

struct unfolder {
    struct folded_stacks *folded;
    struct code_cache code;
    struct stack_table *stacks;
    struct known_stack known[1 << KNOWN_BITS];
    uint32_t path[PATH_MAX_NODES]; /* innermost first */
};

struct unfolder *unfolder_new(struct folded_stacks *folded, struct code_table *code,
                              struct stack_table *stacks) {
    struct unfolder *unfolder = g_new0(struct unfolder, 1);
    unfolder->folded = folded;
    unfolder->code.table = code;
    unfolder->stacks = stacks;
    return unfolder;
}

void unfolder_free(struct unfolder *unfolder) { g_free(unfolder); }

static inline struct folded_node *node_of(const struct unfolder *unfolder, uint32_t number) {
    return find_item(&unfolder->folded->nodes, number, sizeof(struct folded_node));
}

static uint32_t damaged_root(struct unfolder *unfolder) {
    return stack_table_add(unfolder->stacks, (struct stack_node){STACK_ROOT, TRUNCATED_DAMAGE, 0});
}

static void add_frame(struct unfolder *unfolder, struct stack_node stored, struct known_stack *known) {
    bool is_marker =
        stored.location >= MARKER_GAP - MARKER_FIRST && stored.location < MARKER_END - MARKER_FIRST;
    struct place *place =
        find_item(&unfolder->folded->places, stored.location - STORED_MARKERS, sizeof *place);
    struct stack_node node = {known->stack, MARKER_FIRST + stored.location, 0};
    if (!is_marker && !place) {
        known->stack = damaged_root(unfolder);
        return;
    }
    if (!is_marker && place->process) {
        if (!place->location)
            place->location = code_table_find(unfolder->code.table, place->process, place->address,
                                              place->ticks, &(uint64_t){0}, &(uint64_t){0});
        node.location = place->location->id;
        node.line = stored.line;
    } else if (!is_marker) {
        const struct cached_code *code = code_at(&unfolder->code, place->address);
        *known = (struct known_stack){0, known->stack, MAX(known->from, code->from),
                                      MIN(known->until, code->until), unfolder->code.process};
        node.location = code->location->id;
        node.line = place->address & SCRIPT_NAME_BIT || code->location->position_offset ? stored.line : 0;
    }
    known->stack = stack_table_add(unfolder->stacks, node);
}

static inline bool holds(const struct known_stack *known, uint32_t number,
                         const struct profile_process *process, uint64_t ticks) {
    return known->number == number && (!known->process || known->process == process) &&
           known->from <= ticks && ticks < known->until;
}

uint32_t unfold(struct unfolder *unfolder, uint32_t number, const struct profile_process *process,
                uint64_t ticks) {
    struct known_stack known = {.until = UINT64_MAX};
    size_t depth = 0;
    for (const struct folded_node *node; number; number = node->stored.parent) {
        const struct known_stack *cached = &unfolder->known[hash_index(number, KNOWN_BITS)];
        node = node_of(unfolder, number);
        if (!node || depth == PATH_MAX_NODES) {
            known.stack = damaged_root(unfolder);
            break;
        }
        if (node->stack)
            known.stack = node->stack;
        else if (holds(cached, number, process, ticks))
            known = *cached;
        if (known.stack) break;
        unfolder->path[depth++] = number;
    }
    unfolder->code.process = process;
    unfolder->code.ticks = ticks;
    while (depth--) {
        struct folded_node *node = node_of(unfolder, number = unfolder->path[depth]);
        add_frame(unfolder, node->stored, &known);
        if (!known.process && process) atomic_store_explicit(&node->stack, known.stack, memory_order_relaxed);
        known.number = number;
        if (known.process) unfolder->known[hash_index(number, KNOWN_BITS)] = known;
    }
    return known.stack;
}
