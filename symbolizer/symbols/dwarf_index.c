#include "symbolizer/symbols/dwarf_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/order.h"
#include "symbolizer/elf/split_unit.h"
#include "symbolizer/store/external_dwarf.h"
#include "symbolizer/symbols/dwarf_shape.h"

enum { DEPTH_MAX = 256, ORIGINS_MAX = 16 };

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
    Dwarf_Die die;                       /* has the lines, even if it is a skeleton */
    struct split_unit *split;            /* has the functions of a skeleton; or NULL */
    GArray *functions, *function_ranges; /* NULL until needed */
};

struct dwarf_index {
    struct dwarf_image *image;
    struct external_dwarf *external_dwarf;
    GArray *units, *unit_ranges;
    bool lacked_split_unit;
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
    g_free(unit->split);
    g_clear_pointer(&unit->functions, g_array_unref);
    g_clear_pointer(&unit->function_ranges, g_array_unref);
}

struct range_sink {
    GArray *ranges;
    uint32_t owner;
};

static void add_range(uint64_t start, uint64_t end, void *context) {
    const struct range_sink *sink = context;
    struct range range = {.start = start, .end = end, .owner = sink->owner};
    /* Linkers move the code that they discard to address 0. */
    if (start && start < end) g_array_append_val(sink->ranges, range);
}

/* Returns the start of the first range, or 0 without any. */
static uint64_t add_ranges(const struct unit *unit, Dwarf_Die *die, uint32_t owner, GArray *ranges) {
    struct range_sink sink = {ranges, owner};
    size_t first = ranges->len;
    if (unit->split) {
        split_unit_visit_ranges(unit->split, die, add_range, &sink);
    } else {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
            add_range(start, end, &sink);
    }
    return ranges->len > first ? g_array_index(ranges, struct range, first).start : 0;
}

/* Of equal ranges the first in the file ends up last, where the search meets it first. */
static int by_start(const void *left, const void *right) {
    const struct range *a = left, *b = right;
    if (a->start != b->start) return ORDER(a->start, b->start);
    return ORDER(b->owner, a->owner);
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
            function.entry = add_ranges(unit, &die, unit->functions->len, unit->function_ranges);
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

static void collect_calls(const struct unit *unit, struct function *function, Dwarf_Die *parent,
                          unsigned depth, uint32_t inline_depth, Dwarf_Off *seen) {
    if (depth > DEPTH_MAX) return;
    Dwarf_Die die;
    FOR_EACH_CHILD(&die, parent, seen) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine) {
            struct inlined_call call = {dwarf_dieoffset(&die), inline_depth};
            add_ranges(unit, &die, function->calls->len, function->call_ranges);
            g_array_append_val(function->calls, call);
            collect_calls(unit, function, &die, depth + 1, inline_depth + 1, seen);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
            collect_calls(unit, function, &die, depth + 1, inline_depth, seen);
        }
    }
}

static Dwarf_Die *root_of(struct unit *unit) { return unit->split ? &unit->split->die : &unit->die; }

static void join_split_unit(struct dwarf_index *index, struct unit *unit) {
    const struct dwarf_image *file =
        external_dwarf_split_file(index->external_dwarf, dwarf_image_unit_id(unit->die.cu));
    struct split_unit split;
    if (file && split_unit_init(index->image, &unit->die, file, &split))
        unit->split = g_memdup2(&split, sizeof split);
    else if (dwarf_image_unit_id(unit->die.cu))
        index->lacked_split_unit = true;
}

static struct function *find_function(struct dwarf_index *index, struct unit *unit, uint64_t address) {
    if (!unit->functions) {
        unit->functions = array_new(sizeof(struct function), function_clear);
        unit->function_ranges = array_new(sizeof(struct range), NULL);
        dwarf_image_prepare_lines(index->image, &unit->die);
        join_split_unit(index, unit);
        collect_functions(unit, root_of(unit), 0, &(Dwarf_Off){0});
        sort_ranges(unit->function_ranges);
    }
    const struct range *range = find_range(unit->function_ranges, address);
    return range ? &g_array_index(unit->functions, struct function, range->owner) : NULL;
}

/* The DIE's own, or that of what it is an instance or the definition of. */
static const char *string_attribute(const Dwarf_Die *start, unsigned name) {
    Dwarf_Die die = *start;
    Dwarf_Attribute attribute;
    for (int step = 0; step < ORIGINS_MAX; step++) {
        if (dwarf_attr(&die, name, &attribute)) return dwarf_formstring(&attribute);
        if (!dwarf_go_to_origin(&die)) break;
    }
    return NULL;
}

/* In C a linkage name is an assembler alias, such as glibc's `__GI_` ones, and the plain name is better. */
static const char *function_name(Dwarf_Die *die) {
    const char *linkage = string_attribute(die, DW_AT_linkage_name);
    if (!linkage) linkage = string_attribute(die, DW_AT_MIPS_linkage_name);
    if (linkage && linkage[0] == '_' && (linkage[1] == 'Z' || linkage[1] == 'R')) return linkage;
    const char *name = string_attribute(die, DW_AT_name);
    return name ? name : linkage;
}

/* Reproducible builds make the unit's folder relative. libdw has applied it only to the files right in it. */
static char *under_relative_folder(const char *folder, const char *file) {
    bool applied = g_str_has_prefix(file, folder) && file[strlen(folder)] == '/';
    g_autofree char *joined = applied ? g_strdup(file) : g_build_filename(folder, file, NULL);
    /* GLib removes dots only from absolute paths. */
    static const char root[] = "/relative/";
    g_autofree char *tidy = g_canonicalize_filename(joined, root);
    return g_str_has_prefix(tidy, root) ? g_strdup(tidy + strlen(root)) : g_steal_pointer(&joined);
}

static const char *full_path(struct dwarf_index *index, struct unit *unit, const char *file) {
    if (!file || file[0] == '/') return file;
    char *path = g_hash_table_lookup(index->full_paths, file);
    if (path) return path;
    const char *folder = string_attribute(&unit->die, DW_AT_comp_dir);
    if (!folder) folder = ".";
    path = folder[0] == '/' ? g_canonicalize_filename(file, folder) : under_relative_folder(folder, file);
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

static struct dwarf_scope scope_of(Dwarf_Die *function) {
    return (struct dwarf_scope){.name = function_name(function), .shape = dwarf_function_shape(function)};
}

/* Appends every scope but the innermost, which it returns without its line. */
static struct dwarf_scope append_callers(struct dwarf_index *index, struct unit *unit,
                                         struct function *function, uint64_t address, GArray *out) {
    Dwarf *dwarf = dwarf_cu_getdwarf(root_of(unit)->cu);
    Dwarf_Die die;
    if (!dwarf_offdie(dwarf, function->die, &die)) return (struct dwarf_scope){0};
    if (!function->calls) {
        function->calls = array_new(sizeof(struct inlined_call), NULL);
        function->call_ranges = array_new(sizeof(struct range), NULL);
        collect_calls(unit, function, &die, 0, 0, &(Dwarf_Off){0});
    }
    struct dwarf_scope scope = scope_of(&die);
    uint32_t depth = 0;
    for (size_t i = 0; i < function->call_ranges->len; i++) {
        const struct range *range = &g_array_index(function->call_ranges, struct range, i);
        if (address - range->start >= range->end - range->start) continue;
        const struct inlined_call *call = &g_array_index(function->calls, struct inlined_call, range->owner);
        if (call->depth != depth || !dwarf_offdie(dwarf, call->die, &die)) continue;
        set_call_site(index, unit, &die, &scope);
        g_array_append_val(out, scope);
        scope = scope_of(&die);
        depth++;
    }
    return scope;
}

uint64_t dwarf_index_find(struct dwarf_index *index, uint64_t address, GArray *out) {
    const struct range *range = find_range(index->unit_ranges, address);
    if (!range) return 0;
    struct unit *unit = &g_array_index(index->units, struct unit, range->owner);
    struct function *function = find_function(index, unit, address);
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

bool dwarf_index_lacked_split_unit(const struct dwarf_index *index) { return index->lacked_split_unit; }

static void collect_units(struct dwarf_index *index) {
    struct unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(index->image->dwarf, cu, &cu, NULL, &type, &unit.die, NULL) == 0;)
        if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
            add_ranges(&unit, &unit.die, index->units->len, index->unit_ranges))
            g_array_append_val(index->units, unit);
    sort_ranges(index->unit_ranges);
}

struct dwarf_index *dwarf_index_new(struct module_parts *parts, GBytes *external_dwarf) {
    if (!parts->bytes[PART_DEBUG_INFO]) return NULL;
    struct loose_section sections[PART_COUNT];
    size_t count = 0;
    for (enum part_kind kind = 0; kind < PART_COUNT; kind++)
        if (PARTS_DWARF & 1 << kind)
            sections[count++] =
                (struct loose_section){part_name(kind), g_steal_pointer(&parts->bytes[kind]), 0};
    struct dwarf_image *image = dwarf_image_new(parts->machine, sections, count);
    if (!image) return NULL;
    struct dwarf_index *index = g_new(struct dwarf_index, 1);
    *index = (struct dwarf_index){
        .image = image,
        .external_dwarf = external_dwarf_parse(external_dwarf, parts->machine),
        .units = array_new(sizeof(struct unit), unit_clear),
        .unit_ranges = array_new(sizeof(struct range), NULL),
        .full_paths = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    const struct dwarf_image *shared = external_dwarf_dwz_file(index->external_dwarf);
    if (shared) dwarf_setalt(image->dwarf, shared->dwarf);
    collect_units(index);
    return index;
}

void dwarf_index_free(struct dwarf_index *index) {
    g_hash_table_unref(index->full_paths);
    g_array_unref(index->unit_ranges);
    g_array_unref(index->units);
    dwarf_image_free(index->image);
    external_dwarf_free(index->external_dwarf);
    g_free(index);
}
