#include "symbolizer/symbols/dwarf_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbolizer/modules/elf_wrapper.h"

enum { DEPTH_MAX = 256 };

/* One address range of a unit, a function or an inlined call. */
struct range {
    uint64_t start, end;
    uint64_t reach; /* in a sorted array: the greatest end so far */
    uint32_t owner; /* an index into the array of those */
};

struct inlined_call {
    Dwarf_Off die;
    uint32_t depth; /* 0 directly in the function */
};

struct function {
    Dwarf_Off die;
    uint64_t entry;
    GArray *calls, *call_ranges; /* NULL until needed; in the order of the tree */
};

struct unit {
    Dwarf_Die die;
    GArray *functions, *function_ranges; /* NULL until needed */
};

struct dwarf_index {
    struct elf_wrapper *wrapper;
    Dwarf *dwarf;
    GArray *units, *unit_ranges;
    GHashTable *full_paths; /* libdw's string, by its address -> that path from the root */
};

static GArray *array_new(size_t element_size, GDestroyNotify clear) {
    GArray *array = g_array_new(false, false, (guint)element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

static void function_clear(void *data) {
    struct function *function = data;
    g_clear_pointer(&function->calls, g_array_unref);
    g_clear_pointer(&function->call_ranges, g_array_unref);
}

static void unit_clear(void *data) {
    struct unit *unit = data;
    g_clear_pointer(&unit->functions, g_array_unref);
    g_clear_pointer(&unit->function_ranges, g_array_unref);
}

/* Returns the start of the first range, or 0 without any. */
static uint64_t add_ranges(Dwarf_Die *die, uint32_t owner, GArray *ranges) {
    Dwarf_Addr base, start, end, first = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* Linkers move the code that they discard to address 0. */
        if (!start || start >= end) continue;
        struct range range = {.start = start, .end = end, .owner = owner};
        g_array_append_val(ranges, range);
        if (!first) first = start;
    }
    return first;
}

/* Of equal ranges the first in the file ends up last, where the search meets it first. */
static int by_start(const void *left, const void *right) {
    const struct range *a = left, *b = right;
    if (a->start != b->start) return a->start < b->start ? -1 : 1;
    return (a->owner < b->owner) - (a->owner > b->owner);
}

static void sort_ranges(GArray *ranges) {
    g_array_sort(ranges, by_start);
    uint64_t reach = 0;
    for (size_t i = 0; i < ranges->len; i++) {
        struct range *range = &g_array_index(ranges, struct range, i);
        range->reach = reach = MAX(reach, range->end);
    }
}

static const struct range *find_range(const GArray *sorted, uint64_t address) {
    const struct range *ranges = (const struct range *)sorted->data;
    size_t low = 0;
    for (size_t high = sorted->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ranges[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    while (low-- && ranges[low].reach > address)
        if (ranges[low].end > address) return &ranges[low];
    return NULL;
}

/*
 * A walk over the children of a DIE. It never goes back before `*seen`, so sibling links that overlap
 * cannot make it visit a subtree many times.
 */
static bool advance(Dwarf_Die *die, Dwarf_Off *seen) {
    Dwarf_Off offset = dwarf_dieoffset(die);
    if (offset <= *seen) return false;
    *seen = offset;
    return true;
}

#define FOR_EACH_CHILD(child, parent, seen)                                         \
    for (bool more = dwarf_child(parent, child) == 0; more && advance(child, seen); \
         more = dwarf_siblingof(child, child) == 0)

static void collect_functions(struct unit *unit, Dwarf_Die *parent, unsigned depth, Dwarf_Off *seen) {
    if (depth > DEPTH_MAX) return;
    Dwarf_Die die;
    FOR_EACH_CHILD(&die, parent, seen) {
        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram: {
            struct function function = {.die = dwarf_dieoffset(&die)};
            function.entry = add_ranges(&die, unit->functions->len, unit->function_ranges);
            if (function.entry) g_array_append_val(unit->functions, function);
        }
            /* GCC puts lambdas and nested functions inside their function. */
            __attribute__((fallthrough));
        case DW_TAG_lexical_block:
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type:
            collect_functions(unit, &die, depth + 1, seen);
        }
    }
}

static void collect_calls(struct function *function, Dwarf_Die *parent, unsigned depth, uint32_t inline_depth,
                          Dwarf_Off *seen) {
    if (depth > DEPTH_MAX) return;
    Dwarf_Die die;
    FOR_EACH_CHILD(&die, parent, seen) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine) {
            struct inlined_call call = {dwarf_dieoffset(&die), inline_depth};
            add_ranges(&die, function->calls->len, function->call_ranges);
            g_array_append_val(function->calls, call);
            collect_calls(function, &die, depth + 1, inline_depth + 1, seen);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
            collect_calls(function, &die, depth + 1, inline_depth, seen);
        }
    }
}

static struct function *find_function(struct unit *unit, uint64_t address) {
    if (!unit->functions) {
        unit->functions = array_new(sizeof(struct function), function_clear);
        unit->function_ranges = array_new(sizeof(struct range), NULL);
        collect_functions(unit, &unit->die, 0, &(Dwarf_Off){0});
        sort_ranges(unit->function_ranges);
    }
    const struct range *range = find_range(unit->function_ranges, address);
    return range ? &g_array_index(unit->functions, struct function, range->owner) : NULL;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* In C a linkage name is an assembler alias, such as glibc's `__GI_` ones, and the plain name is better. */
static const char *function_name(Dwarf_Die *die) {
    const char *linkage = string_attribute(die, DW_AT_linkage_name);
    if (!linkage) linkage = string_attribute(die, DW_AT_MIPS_linkage_name);
    if (linkage && linkage[0] == '_' && (linkage[1] == 'Z' || linkage[1] == 'R')) return linkage;
    const char *name = string_attribute(die, DW_AT_name);
    return name ? name : linkage;
}

static const char *full_path(struct dwarf_index *index, struct unit *unit, const char *file) {
    if (!file || file[0] == '/') return file;
    char *path = g_hash_table_lookup(index->full_paths, file);
    if (path) return path;
    const char *folder = string_attribute(&unit->die, DW_AT_comp_dir);
    /* Reproducible builds make the folder relative, and then libdw has applied it already. */
    path = folder && folder[0] == '/' ? g_canonicalize_filename(file, folder) : g_strdup(file);
    g_hash_table_insert(index->full_paths, (char *)file, path);
    return path;
}

static void set_call_site(struct dwarf_index *index, struct unit *unit, Dwarf_Die *call,
                          struct dwarf_scope *caller) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0)
        caller->line = (uint32_t)number;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
        caller->file = full_path(index, unit, dwarf_filesrc(files, number, NULL, NULL));
}

/* Appends every scope but the innermost, which it returns without its line. */
static struct dwarf_scope append_callers(struct dwarf_index *index, struct unit *unit,
                                         struct function *function, uint64_t address, GArray *out) {
    Dwarf_Die die;
    if (!dwarf_offdie(index->dwarf, function->die, &die)) return (struct dwarf_scope){0};
    if (!function->calls) {
        function->calls = array_new(sizeof(struct inlined_call), NULL);
        function->call_ranges = array_new(sizeof(struct range), NULL);
        collect_calls(function, &die, 0, 0, &(Dwarf_Off){0});
    }
    struct dwarf_scope scope = {.name = function_name(&die)};
    uint32_t depth = 0;
    for (size_t i = 0; i < function->call_ranges->len; i++) {
        const struct range *range = &g_array_index(function->call_ranges, struct range, i);
        if (address - range->start >= range->end - range->start) continue;
        const struct inlined_call *call = &g_array_index(function->calls, struct inlined_call, range->owner);
        if (call->depth != depth || !dwarf_offdie(index->dwarf, call->die, &die)) continue;
        set_call_site(index, unit, &die, &scope);
        g_array_append_val(out, scope);
        scope = (struct dwarf_scope){.name = function_name(&die)};
        depth++;
    }
    return scope;
}

uint64_t dwarf_index_find(struct dwarf_index *index, uint64_t address, GArray *out) {
    const struct range *range = find_range(index->unit_ranges, address);
    if (!range) return 0;
    struct unit *unit = &g_array_index(index->units, struct unit, range->owner);
    struct function *function = find_function(unit, address);
    struct dwarf_scope scope = {0};
    if (function) scope = append_callers(index, unit, function, address, out);

    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    int number;
    if (line && dwarf_lineno(line, &number) == 0) {
        scope.file = full_path(index, unit, dwarf_linesrc(line, NULL, NULL));
        scope.line = (uint32_t)MAX(number, 0);
    }
    g_array_append_val(out, scope);
    return function ? function->entry : 0;
}

static void collect_units(struct dwarf_index *index) {
    struct unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(index->dwarf, cu, &cu, NULL, &type, &unit.die, NULL) == 0;)
        if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
            add_ranges(&unit.die, index->units->len, index->unit_ranges))
            g_array_append_val(index->units, unit);
    sort_ranges(index->unit_ranges);
}

/* libdw reads a string up to its NUL, wherever that is. */
static bool is_unterminated_strings(enum part_kind kind, GBytes *bytes) {
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    return (kind == PART_DEBUG_STR || kind == PART_DEBUG_LINE_STR) && (!size || data[size - 1]);
}

struct dwarf_index *dwarf_index_new(struct module_parts *parts) {
    if (!parts->bytes[PART_DEBUG_INFO]) return NULL;
    struct loose_section sections[PART_COUNT];
    size_t count = 0;
    for (enum part_kind kind = 0; kind < PART_COUNT; kind++)
        if (PARTS_DWARF & 1 << kind && parts->bytes[kind] &&
            !is_unterminated_strings(kind, parts->bytes[kind]))
            sections[count++] =
                (struct loose_section){part_name(kind), g_steal_pointer(&parts->bytes[kind]), 0};
    struct elf_wrapper *wrapper = elf_wrapper_new(parts->machine, sections, count);
    if (!wrapper) return NULL;
    Dwarf *dwarf = dwarf_begin_elf(wrapper->elf, DWARF_C_READ, NULL);
    if (!dwarf) {
        elf_wrapper_free(wrapper);
        return NULL;
    }
    struct dwarf_index *index = g_new(struct dwarf_index, 1);
    *index = (struct dwarf_index){
        .wrapper = wrapper,
        .dwarf = dwarf,
        .units = array_new(sizeof(struct unit), unit_clear),
        .unit_ranges = array_new(sizeof(struct range), NULL),
        .full_paths = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    collect_units(index);
    return index;
}

void dwarf_index_free(struct dwarf_index *index) {
    g_hash_table_unref(index->full_paths);
    g_array_unref(index->unit_ranges);
    g_array_unref(index->units);
    dwarf_end(index->dwarf);
    elf_wrapper_free(index->wrapper);
    g_free(index);
}
