#include "preload/runtimes/node/v8_lines.h"

#include <stdlib.h>

#include "common/runtimes/node/line_table.h"
#include "common/text.h"
#include "preload/arch/arch.h"
#include "preload/record/recorder.h"
#include "preload/runtimes/node/v8_layout.h"

enum { ROW_BYTES_MAX = 4 * 10, NO_POSITION = 0 };

/* In V8 11, the top tier gives no position to its allocations. */
static bool allocations_lack_positions;

/* A table that is never finished is left out by the reader. */
struct table {
    struct metadata metadata;
    uint8_t *at;
    uint64_t function;
    const struct v8_optimized *optimized; /* or NULL */
    struct v8_script_lines lines;         /* of the function of `inlining` */
    uint32_t inlining, line;
    uint64_t offset;
    uint8_t buffer[METADATA_TEXT_MAX];
};

static void begin(struct table *table, uint64_t start, uint64_t function) {
    memset(table, 0, offsetof(struct table, buffer));
    table->metadata =
        (struct metadata){.kind = METADATA_CODE_LINES, .lines = {.start = start, .ns = clock_ticks(false)}};
    table->at = table->buffer;
    table->function = function;
    table->lines = v8_script_lines_of(function);
}

static void flush(struct table *table, bool is_last) {
    struct metadata *metadata = &table->metadata;
    metadata->text =
        (struct metadata_bytes){(const char *)table->buffer, (size_t)(table->at - table->buffer)};
    metadata->lines.is_last = is_last;
    metadata->ticks = 0;
    record_metadata(metadata);
    metadata->lines.piece++;
    table->at = table->buffer;
}

static void put_row(struct table *table, enum line_row kind, uint64_t value) {
    if (table->at + ROW_BYTES_MAX > table->buffer + sizeof table->buffer) flush(table, false);
    table->at = put_varint(table->at, value << LINE_ROW_BITS | kind);
}

static void put_place(struct table *table, uint64_t position) {
    uint32_t inlining = table->optimized ? v8_position_inlining(position) : 0, line, column;
    if (inlining != table->inlining)
        table->lines =
            v8_script_lines_of(inlining ? v8_inlined_function(table->optimized, inlining - 1, table->function)
                                        : table->function);
    table->inlining = inlining;
    v8_script_place(&table->lines, position, &line, &column);
    table->at =
        put_varint(put_varint(put_varint(table->at, zigzag((int64_t)line - table->line)), column), inlining);
    table->line = line;
}

static void put_position(struct table *table, uint64_t offset, uint64_t position) {
    put_row(table, LINE_ROW_PLACE, offset - table->offset);
    table->offset = offset;
    put_place(table, position);
}

static void put_detour(struct table *table, size_t start, size_t end, size_t branch) {
    put_row(table, LINE_ROW_DETOUR, start);
    table->at = put_varint(put_varint(table->at, end - start), branch);
}

static void record_interpreted(struct table *table, uint64_t function) {
    struct v8_bytecode bytecode;
    if (!v8_interpreted(function, &bytecode) || !bytecode.entry) return;
    begin(table, bytecode.entry, function);
    put_row(table, LINE_ROW_RULE, LINE_RULE_INTERPRETED);
    for (struct v8_positions at = V8_POSITIONS(bytecode.positions); v8_positions_next(&at);) {
        if (at.offset >= (int64_t)cursor_left(&bytecode.bytes)) return;
        put_position(table, (uint64_t)(at.offset + v8_first_position()), at.position);
    }
    flush(table, true);
}

/* The bytecodes and their code must end together, which shows that each size was right. */
static void record_baseline(struct table *table, const struct v8_code_event *event, uint64_t function) {
    struct v8_bytecode bytecode;
    struct cursor steps;
    if (!v8_baseline((uint64_t)event->start, &bytecode, &steps)) return;
    begin(table, (uint64_t)event->start, function);
    struct v8_positions next = V8_POSITIONS(bytecode.positions);
    bool has_next = v8_positions_next(&next);
    const uint8_t *first = bytecode.bytes.at;
    for (int64_t offset = -1, code_offset = 0;; offset = bytecode.bytes.at - first) {
        for (; has_next && next.offset <= offset; has_next = v8_positions_next(&next))
            put_position(table, (uint64_t)code_offset, next.position);
        if (!cursor_left(&bytecode.bytes)) break;
        code_offset += (int64_t)cursor_varint(&steps);
        if (offset < 0) continue;
        size_t size = v8_bytecode_size(event->isolate, bytecode.bytes);
        if (!size || !cursor_take(&bytecode.bytes, size)) return;
    }
    if (!has_next && !steps.failed && !cursor_left(&steps)) flush(table, true);
}

/* The middle tier puts its slow paths after all code that has positions. Each is reached by a branch. */
static void put_slow_paths(struct table *table, const uint8_t *code, size_t end) {
    for (struct branch branch = {0}; arch_next_branch(code, end, &branch);)
        if (branch.target > table->offset && branch.target >= branch.end && branch.target < end)
            put_detour(table, branch.target, end, branch.end - 1);
}

/* An allocation compares two addresses, branches to its slow path, and is soon jumped back to. */
static void put_slow_allocations(struct table *table, const uint8_t *code, size_t end) {
    enum { SLOW_PATH_BYTES_MAX = 512, FAST_PATH_BYTES_MAX = 64 };
    put_row(table, LINE_ROW_RULE, LINE_RULE_DETOURS_LEAD);
    for (struct branch out = {0}; arch_next_branch(code, end, &out);) {
        if (out.kind != BRANCH_IF_UNSIGNED || out.target < out.end || out.target >= end) continue;
        size_t limit = out.target + SLOW_PATH_BYTES_MAX < end ? out.target + SLOW_PATH_BYTES_MAX : end;
        struct branch back = {.next = out.target};
        bool found;
        while ((found = arch_next_branch(code, limit, &back)) &&
               (back.kind != BRANCH_ALWAYS || back.target >= end))
            continue;
        if (found && back.target - out.end <= FAST_PATH_BYTES_MAX)
            put_detour(table, out.target, back.end, out.end - 1);
    }
}

static void record_optimized(struct table *table, const struct v8_code_event *event, uint64_t function,
                             bool is_middle_tier) {
    struct v8_optimized code;
    if (!v8_optimized((uint64_t)event->start, &code) || !cursor_left(&code.positions)) return;
    begin(table, (uint64_t)event->start, function);
    table->optimized = &code;
    for (size_t i = 0; i < code.inlining_count; i++) {
        put_row(table, LINE_ROW_INLINED, v8_named_code(v8_inlined_function(&code, i, function)));
        put_place(table, code.inlinings[i].position);
    }
    size_t end = code.exits && code.exits < event->size ? code.exits : event->size;
    for (struct v8_positions at = V8_POSITIONS(code.positions); v8_positions_next(&at);) {
        if (at.offset > (int64_t)event->size) {
            table->optimized = NULL;
            return;
        }
        if (at.offset < (int64_t)end)
            put_position(table, at.offset < 0 ? 0 : (uint64_t)at.offset, at.position);
    }
    if (is_middle_tier)
        put_slow_paths(table, event->start, end);
    else if (allocations_lack_positions)
        put_slow_allocations(table, event->start, end);
    put_position(table, end, NO_POSITION);
    table->optimized = NULL;
    flush(table, true);
}

bool v8_lines_find(const struct link_map *object, const char *version) {
    allocations_lack_positions = text_after(version, "11.");
    return v8_layout_find(object, version);
}

/* Node has patched them in: its patch level 49 lacks them, and 66 has them. */
bool v8_lines_lack_middle_tier(const char *version) {
    enum { FIRST_KNOWN_PATCH = 66 };
    const char *patch = strstr(version, "-node.");
    return text_after(version, "13.6.") &&
           (!patch || strtol(patch + strlen("-node."), NULL, 10) < FIRST_KNOWN_PATCH);
}

/* The mark in `tag:<tier>function`, where an `o` before it stands for a loop that is entered as it runs. */
static char tier_of(const struct v8_code_event *event) {
    const char *colon = memchr(event->name, ':', event->name_size);
    return colon && colon + 2 < event->name + event->name_size ? colon[colon[1] == 'o' ? 2 : 1] : '\0';
}

void v8_lines_see(const struct v8_code_event *event) {
    if (v8_layout_is_refuted()) return;
    /* What the interface calls a script is a handle of the function. */
    uint64_t function = *(const uint64_t *)event->script;
    struct table table;
    if (event->code_type == V8_BYTECODE) {
        record_interpreted(&table, function);
        if (v8_layout_is_refuted())
            record_warning(
                "JS frames have the line where their function is defined, because this V8 is not as ",
                "memtrack expects.");
    } else if (event->code_type == V8_MACHINE_CODE && v8_layout_is_proven()) {
        char tier = tier_of(event);
        if (tier == '^') record_baseline(&table, event, function);
        if (tier == '+' || tier == '*') record_optimized(&table, event, function, tier == '+');
    }
}
