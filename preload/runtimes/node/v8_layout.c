#include "preload/runtimes/node/v8_layout.h"

#include "common/runtimes/node/line_table.h"
#include "common/text.h"
#include "preload/process/symbols.h"
#include "preload/runtimes/node/v8_shared_interpreter.h"
#include "preload/stack/bounds.h"

/* Offsets that are the same in all the versions below. */
enum {
    INSTANCE_TYPE = 12,
    ARRAY_LENGTH = 8,
    ARRAY_DATA = 16,
    FUNCTION_DATA = 8,
    INTERPRETER_BYTECODE = 8,
    INTERPRETER_ENTRY = 16,
    STREAM_CODE = 8,
    CODE_STREAM = 32,
    CODE_START = 40,
    SCRIPT_FIRST_LINE = 24,
    SCRIPT_FIRST_COLUMN = 32,
};

enum { STRONG_TAG = 1, WEAK_BIT = 2, SMI_SHIFT = 32 };

static const struct version {
    const char *prefix, *function_script;
    uint8_t code_data, code_positions, bytecode_positions, position_flag_bits;
} versions[] = {
    {"11.3.", "v8dbg_class_SharedFunctionInfo__script_or_debug_info__HeapObject", 16, 24, 32, 1},
    {"12.4.", "v8dbg_class_SharedFunctionInfo__script__Tagged_HeapObject_", 8, 16, 24, 1},
    {"13.6.", "v8dbg_class_SharedFunctionInfo__script__Tagged_HeapObject_", 8, 16, 24, 1},
    {"14.6.", "v8dbg_class_SharedFunctionInfo__script__Tagged_HeapObject_", 8, 16, 24, 2},
};

static const struct version *version;
static struct {
    int function, script, bytecode, interpreter_data, code, stream, bytes, array;
    int trusted_bytes, trusted_array, protected_array; /* the same as the plain ones, in a V8 without them */
} type;
static int function_script, script_line_ends, bytecode_data, stream_start, literals_index, inlinings_index;
static struct range v8_file;
static atomic_bool is_proven, is_refuted;

static bool constant(const char *name, int *out) {
    const int *value = symbol_find(name);
    if (value) *out = *value;
    return value;
}

static bool constant_is(const char *name, int expected) {
    int value;
    return constant(name, &value) && value == expected;
}

static bool find_types(void) {
    if (!constant("v8dbg_type_ByteArray__BYTE_ARRAY_TYPE", &type.bytes) ||
        !constant("v8dbg_type_FixedArray__FIXED_ARRAY_TYPE", &type.array))
        return false;
    type.trusted_bytes = type.bytes;
    type.trusted_array = type.protected_array = type.array;
    constant("v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", &type.trusted_bytes);
    constant("v8dbg_type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE", &type.trusted_array);
    constant("v8dbg_type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE", &type.protected_array);
    return constant("v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", &type.function) &&
           constant("v8dbg_type_Script__SCRIPT_TYPE", &type.script) &&
           constant("v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE", &type.bytecode) &&
           constant("v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE", &type.interpreter_data) &&
           constant("v8dbg_type_Code__CODE_TYPE", &type.code) &&
           constant("v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE", &type.stream);
}

bool v8_layout_find(const struct link_map *object, const char *version_text) {
    for (size_t i = 0; i < sizeof versions / sizeof *versions; i++)
        if (text_after(version_text, versions[i].prefix)) version = &versions[i];
    v8_file = object_range(object);
    /* The first two differ in a build with compressed pointers. */
    return version && constant_is("v8dbg_class_Map__instance_type__uint16_t", INSTANCE_TYPE) &&
           constant_is("v8dbg_class_FixedArray__data__uintptr_t", ARRAY_DATA) &&
           constant_is("v8dbg_off_fp_bytecode_offset", V8_FRAME_POSITION) && find_types() &&
           constant(version->function_script, &function_script) &&
           constant("v8dbg_class_Script__line_ends__Object", &script_line_ends) &&
           constant("v8dbg_class_BytecodeArray__data__uintptr_t", &bytecode_data) &&
           constant("v8dbg_class_InstructionStream__instruction_start__uintptr_t", &stream_start) &&
           constant("v8dbg_DeoptimizationDataLiteralArrayIndex", &literals_index) &&
           constant("v8dbg_DeoptimizationDataInliningPositionsIndex", &inlinings_index);
}

bool v8_layout_is_proven(void) { return is_proven; }
bool v8_layout_is_refuted(void) { return is_refuted; }

static const void *inside(uint64_t object, int offset) {
    return (const void *)(object - STRONG_TAG + (uint64_t)offset);
}

static uint64_t field(uint64_t object, int offset) {
    return object ? *(const uint64_t *)inside(object, offset) : 0;
}

static int64_t smi_field(uint64_t object, int offset) { return (int64_t)field(object, offset) >> SMI_SHIFT; }

static bool is_object(uint64_t word) {
    return word % 8 == STRONG_TAG && (is_proven || address_is_readable(word - STRONG_TAG));
}

/* Returns the word if it is an object of this type, and otherwise 0. */
static uint64_t as(int wanted, uint64_t word) {
    if (!is_object(word) || !is_object(field(word, 0))) return 0;
    return *(const uint16_t *)inside(field(word, 0), INSTANCE_TYPE) == wanted ? word : 0;
}

static size_t length_of(uint64_t array) { return (size_t)smi_field(array, ARRAY_LENGTH); }

static uint64_t element(uint64_t array, int index) {
    return (size_t)index < length_of(array) ? field(array, ARRAY_DATA + 8 * index) : 0;
}

static struct cursor bytes_of(uint64_t word) {
    uint64_t array = as(type.trusted_bytes, word) | as(type.bytes, word);
    return cursor_over(array ? inside(array, ARRAY_DATA) : NULL, length_of(array));
}

static uint64_t start_of(uint64_t code) {
    uint64_t stream = as(type.stream, field(code, CODE_STREAM)), start = field(code, CODE_START);
    return stream && field(stream, STREAM_CODE) == code && (uint64_t)inside(stream, stream_start) == start
               ? start
               : 0;
}

static uint64_t code_at(uint64_t start) {
    uint64_t stream = as(type.stream, start - (uint64_t)stream_start + STRONG_TAG);
    return as(type.code, field(stream, STREAM_CODE));
}

/* `data` is the bytecode, or what joins it to an entry. */
static bool read_bytecode(uint64_t data, struct v8_bytecode *out) {
    uint64_t pair = as(type.interpreter_data, data);
    uint64_t bytecode = as(type.bytecode, pair ? field(pair, INTERPRETER_BYTECODE) : data);
    uint64_t entry = start_of(as(type.code, field(pair, INTERPRETER_ENTRY)));
    if (pair && !is_proven) *(bytecode && entry ? &is_proven : &is_refuted) = true;
    if (!bytecode) return false;
    *out = (struct v8_bytecode){cursor_over(inside(bytecode, bytecode_data), length_of(bytecode)),
                                bytes_of(field(bytecode, version->bytecode_positions)), entry};
    if (!entry) out->entry = v8_shared_interpreter_address((uint64_t)out->bytes.at, false);
    return cursor_left(&out->positions);
}

bool v8_interpreted(uint64_t function, struct v8_bytecode *out) {
    uint64_t data = field(as(type.function, function), FUNCTION_DATA), baseline = as(type.code, data);
    return read_bytecode(baseline ? field(baseline, version->code_data) : data, out);
}

uint32_t v8_first_position(void) { return (uint32_t)bytecode_data - STRONG_TAG; }

void v8_layout_prove_by(uint64_t function) {
    struct v8_bytecode bytecode;
    if (!is_proven && v8_interpreted(function, &bytecode)) is_proven = true;
}

int v8_bytecode_at(uint64_t array, uint64_t position) {
    uint64_t offset = position + STRONG_TAG - (uint64_t)bytecode_data;
    bool is_there =
        offset < INT32_MAX && array % 8 == STRONG_TAG && address_is_readable(array - STRONG_TAG) &&
        address_is_readable(field(array, 0) + INSTANCE_TYPE - STRONG_TAG) &&
        address_is_readable(array + position) && as(type.bytecode, array) && offset < length_of(array);
    return is_there ? *(const uint8_t *)(array + position) : -1;
}

uint64_t v8_named_code(uint64_t function) {
    uint64_t data = field(function, FUNCTION_DATA), pair = as(type.interpreter_data, data);
    struct v8_bytecode bytecode;
    uint64_t start = start_of(as(type.code, pair ? field(pair, INTERPRETER_ENTRY) : data));
    return start || !v8_interpreted(function, &bytecode) ? start : bytecode.entry;
}

bool v8_baseline(uint64_t start, struct v8_bytecode *bytecode, struct cursor *steps) {
    uint64_t code = code_at(start);
    *steps = bytes_of(field(code, version->code_positions));
    return read_bytecode(field(code, version->code_data), bytecode);
}

/*
 * V8 has a table of each bytecode's size, with a row for each width of operands. Only some versions export
 * it, but every isolate points to it. Each row opens with the prefixes and the debugger's bytecodes.
 */
enum { ISOLATE_WORDS_SEARCHED = 2048, BYTECODES_MAX = 256, PREFIX_WIDE = 0, PREFIX_EXTRA_WIDE = 1 };

static const uint8_t *_Atomic bytecode_sizes;
static _Atomic size_t bytecode_count;
static atomic_bool lacks_bytecode_sizes;

static bool find_bytecode_sizes(const uint64_t *isolate) {
    static const uint8_t narrow[] = {1, 1, 1, 1, 1, 2, 3, 4, 5}, wide[] = {1, 1, 1, 1, 1, 3, 5, 7, 9};
    for (size_t i = 0; i < ISOLATE_WORDS_SEARCHED && !lacks_bytecode_sizes; i++) {
        const uint8_t *table = (const uint8_t *)isolate[i];
        if (!range_holds(&v8_file, isolate[i]) || !address_is_readable(isolate[i]) ||
            !address_is_readable(isolate[i] + 3L * BYTECODES_MAX) ||
            memcmp(table, narrow, sizeof narrow) != 0)
            continue;
        const uint8_t *second = memmem(table, BYTECODES_MAX + sizeof wide, wide, sizeof wide);
        if (!second) continue;
        bytecode_count = (size_t)(second - table);
        bytecode_sizes = table;
        return true;
    }
    lacks_bytecode_sizes = true;
    return false;
}

size_t v8_opcode_size(const void *isolate, size_t row, size_t code) {
    if (!bytecode_sizes && !find_bytecode_sizes(isolate)) return 0;
    return code < bytecode_count ? bytecode_sizes[row * bytecode_count + code] : 0;
}

size_t v8_bytecode_size(const void *isolate, struct cursor bytes) {
    size_t code = cursor_u8(&bytes), row = code == PREFIX_WIDE ? 1 : code == PREFIX_EXTRA_WIDE ? 2 : 0;
    if (row) code = cursor_u8(&bytes);
    size_t size = bytes.failed ? 0 : v8_opcode_size(isolate, row, code);
    return size ? size + (row > 0) : 0;
}

bool v8_optimized(uint64_t start, struct v8_optimized *out) {
    uint64_t code = code_at(start), word = field(code, version->code_data);
    uint64_t data = as(type.protected_array, word) | as(type.trusted_array, word) | as(type.array, word);
    if (!data) return false;
    struct cursor inlinings = bytes_of(element(data, inlinings_index));
    uint64_t literals = element(data, literals_index);
    *out = (struct v8_optimized){
        .positions = bytes_of(field(code, version->code_positions)),
        .literals = is_object(literals) ? literals : 0,
        .inlinings = (const void *)inlinings.at,
        .inlining_count = cursor_left(&inlinings) / sizeof *out->inlinings,
        .exits = (uint32_t)(element(data, inlinings_index + 1) >> SMI_SHIFT),
    };
    return true;
}

uint64_t v8_inlined_function(const struct v8_optimized *code, size_t index, uint64_t own_function) {
    if (index >= code->inlining_count) return 0;
    int32_t literal = code->inlinings[index].literal;
    uint64_t word = literal < 0 ? own_function : element(code->literals, literal) & ~(uint64_t)WEAK_BIT;
    /* A weak reference that has been cleared is its tag alone. */
    return (uint32_t)word == STRONG_TAG ? 0 : as(type.function, word);
}

bool v8_positions_next(struct v8_positions *positions) {
    if (!cursor_left(&positions->table)) return false;
    positions->offset += (int64_t)(cursor_varint(&positions->table) >> version->position_flag_bits);
    positions->position += (uint64_t)unzigzag(cursor_varint(&positions->table));
    return !positions->table.failed;
}

struct v8_script_lines v8_script_lines_of(uint64_t function) {
    uint64_t script = as(type.script, field(function, function_script));
    uint64_t ends = as(type.array, field(script, script_line_ends));
    return (struct v8_script_lines){.ends = ends ? inside(ends, ARRAY_DATA) : NULL,
                                    .count = length_of(ends),
                                    .first_line = smi_field(script, SCRIPT_FIRST_LINE),
                                    .first_column = smi_field(script, SCRIPT_FIRST_COLUMN)};
}

static int64_t line_end(const struct v8_script_lines *lines, size_t line) {
    return lines->ends[line] >> SMI_SHIFT;
}

/* The first line that ends at or after the offset, or `count`. */
static size_t line_of(const struct v8_script_lines *lines, int64_t offset) {
    enum { NEAR_LINES = 4 };
    size_t low = 0, high = lines->count, last = lines->last;
    if (last >= NEAR_LINES && line_end(lines, last - NEAR_LINES) < offset) low = last - NEAR_LINES + 1;
    if (last + NEAR_LINES < high && line_end(lines, last + NEAR_LINES) >= offset) high = last + NEAR_LINES;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (line_end(lines, middle) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void v8_script_place(struct v8_script_lines *lines, uint64_t position, uint32_t *line, uint32_t *column) {
    enum { IS_EXTERNAL = 1, OFFSET_MASK = (1 << 30) - 1 };
    int64_t offset = (int64_t)(position >> 1 & OFFSET_MASK) - 1;
    size_t found = position & IS_EXTERNAL || offset < 0 ? lines->count : line_of(lines, offset);
    *line = *column = 0;
    if (found == lines->count) return;
    lines->last = found;
    int64_t shown_line = (int64_t)found + lines->first_line + 1;
    int64_t shown_column = found ? offset - line_end(lines, found - 1) : offset + lines->first_column + 1;
    /* A wrapper that a loader hides by an offset lies before the first line. */
    if (shown_line < 1) return;
    *line = (uint32_t)shown_line;
    *column = shown_column < 1 ? 1 : (uint32_t)shown_column;
}
