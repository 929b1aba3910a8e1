#include "preload/hooks/linked_allocators.h"

#include "common/text.h"
#include "preload/hooks/patches.h"
#include "preload/process/allocator_libraries.h"
#include "preload/process/libc.h"
#include "preload/process/log.h"
#include "preload/process/symbol_file.h"
#include "preload/process/symbols.h"
#include "preload/record/mappings.h"
#include "preload/record/recorder.h"
#include "preload/runtimes/runtimes.h"

enum { PREFIXES_MAX = 8, HOOKED_MAX = 32, EARLY_MAX = 16, NAME_BYTES = 48 };

/* A linker drops the functions that are not used, so each allocator has several signs. */
static const struct sign {
    char ending[24];
    char stem[4]; /* that its names have in entry_list.h, and not in the object */
} signs[] = {
    {"malloc_conf", "je_"}, {"mallocx", "je_"}, {"mi_free", ""}, {"tc_free", ""}, {"tc_delete", ""},
};

struct prefix {
    const char *text, *stem;
    size_t length;
};

struct findings {
    struct prefix prefixes[PREFIXES_MAX + 1];
    size_t count;
    bool has_rust, rust_uses_malloc; /* a global allocator, and the default one */
};

static struct range hooked[HOOKED_MAX];
static _Atomic size_t hooked_count;
static bool covers_malloc;

bool in_linked_allocator(uint64_t address) {
    for (size_t i = 0; i < hooked_count; i++)
        if (range_holds(&hooked[i], address)) return true;
    return false;
}

bool linked_allocators_cover_malloc(void) { return covers_malloc; }

/* The length of what comes before `ending`, or -1. */
static long before_ending(const char *name, size_t length, const char *ending) {
    size_t size = strlen(ending);
    return length >= size && !memcmp(name + length - size, ending, size) ? (long)(length - size) : -1;
}

static void add_prefix(struct findings *found, struct prefix prefix) {
    for (const struct prefix *old = found->prefixes; old < found->prefixes + found->count; old++)
        if (old->length == prefix.length && !memcmp(old->text, prefix.text, prefix.length) &&
            !strcmp(old->stem, prefix.stem))
            return;
    if (found->count < PREFIXES_MAX) found->prefixes[found->count++] = prefix;
}

static struct findings find_allocators(const struct symbol_file *file) {
    struct findings found = {0};
    for (const Elf64_Sym *symbol = file->symbols; symbol < file->symbols + file->count; symbol++) {
        const char *name = symbol_file_name(file, symbol);
        if (!name || text_after(name, "_Z")) continue;
        size_t length = strlen(name);
        long before;
        /* A prefix is a word of its own. */
        for (const struct sign *sign = signs; sign < signs + sizeof signs / sizeof *signs; sign++)
            if ((before = before_ending(name, length, sign->ending)) == 0 ||
                (before > 0 && name[before - 1] == '_'))
                add_prefix(&found, (struct prefix){name, sign->stem, (size_t)before});
        found.has_rust |= before_ending(name, length, "__rust_dealloc") >= 0;
        found.rust_uses_malloc |= before_ending(name, length, "__rdl_alloc") >= 0;
    }
    return found;
}

static enum entry entry_for_operator(const char *name) {
    if (text_after(name, "_ZdlPv") || text_after(name, "_ZdaPv"))
        return strchr(name, '.') || !strcmp(name + 6, "S_") ? ENTRY_COUNT : ENTRY_tc_delete;
    /* Placement new takes a pointer. */
    bool is_new =
        (text_after(name, "_Znwm") || text_after(name, "_Znam")) && !strchr(name, '.') && name[5] != 'P';
    return is_new ? ENTRY_tc_new : ENTRY_COUNT;
}

/* With link-time optimization, the public functions that call these may have been inlined into the program.
 */
static enum entry entry_for_inner(const char *name) {
    if (!strcmp(name, "je_calloc_internal.lto_priv.0")) return ENTRY_je_calloc_internal;
    return !strcmp(name, "do_rallocx.lto_priv.0") && !wide_patched_entry ? ENTRY_do_rallocx : ENTRY_COUNT;
}

/* jemalloc's `malloc_slow` is true at first. When it starts, that becomes whether any of these flags is set.
 */
static uint8_t *find_slow_flags(const struct link_map *object, const struct symbol_file *file) {
    uint8_t *flags = NULL;
    bool is_slow = false;
    for (const Elf64_Sym *symbol = file->symbols; symbol < file->symbols + file->count; symbol++) {
        const char *name = symbol->st_size == 1 && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT
                               ? symbol_file_name(file, symbol)
                               : NULL;
        uint8_t *address = (uint8_t *)(object->l_addr + symbol->st_value);
        if (!name || !(object_protection(object, (uint64_t)address) & PROT_WRITE)) continue;
        if (!strcmp(name, "malloc_slow_flags")) flags = address;
        if (before_ending(name, strlen(name), "je_malloc_slow") >= 0) is_slow = *address;
    }
    return is_slow ? flags : NULL;
}

static enum entry entry_for(const struct findings *found, const char *name, bool replaces_malloc) {
    const char *duckdb = strchr(name, '.') ? NULL : text_after(name, "_ZN6duckdb9Allocator");
    if (duckdb && text_after(duckdb, "15DefaultAllocateE")) return ENTRY_duckdb_new;
    if (duckdb && text_after(duckdb, "11DefaultFreeE")) return ENTRY_duckdb_free;
    if (duckdb && text_after(duckdb, "17DefaultReallocateE")) return ENTRY_duckdb_resize;
    if (text_after(name, "_Z")) return replaces_malloc ? entry_for_operator(name) : ENTRY_COUNT;
    /* Newer compilers mangle these names, and the plain one comes last. */
    const char *rust = found->count ? NULL : strstr(name, "__rust_");
    while (rust && strstr(rust + 1, "__rust_")) rust = strstr(rust + 1, "__rust_");
    if (rust) return entry_named(rust);
    if (strchr(name, '.')) return entry_for_inner(name);
    enum entry entry = ENTRY_COUNT;
    for (const struct prefix *prefix = found->prefixes;
         entry == ENTRY_COUNT && prefix < found->prefixes + found->count; prefix++) {
        if (strncmp(name, prefix->text, prefix->length) != 0) continue;
        char buffer[NAME_BYTES];
        struct text plain = text_over(buffer, sizeof buffer);
        text_add(&plain, prefix->stem, name + prefix->length);
        if (text_after(buffer, "je_") || text_after(buffer, "mi_") || text_after(buffer, "tc_"))
            entry = entry_named(buffer);
    }
    /* These two are not passed on to the others. */
    return entry == ENTRY_COUNT && replaces_malloc && (!strcmp(name, "strdup") || !strcmp(name, "strndup"))
               ? entry_named(name)
               : entry;
}

static void make_plan(const struct link_map *object, const struct symbol_file *file, struct findings *found,
                      struct patch_plan *plan) {
    bool replaces_malloc = found->count && symbol_in(object, "malloc").object;
    if (replaces_malloc) found->prefixes[found->count++] = (struct prefix){"", "je_", 0};
    *plan = (struct patch_plan){.code = file->code};
    for (const Elf64_Sym *symbol = file->symbols; symbol < file->symbols + file->count; symbol++) {
        const char *name = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? symbol_file_name(file, symbol) : NULL;
        uint64_t address = object->l_addr + symbol->st_value;
        if (!name || !range_holds(&file->code, address) ||
            !range_holds(&file->code, address + symbol->st_size - 1))
            continue;
        if (before_ending(name, strlen(name), "mi_heap_visit_blocks") >= 0)
            plan->visit_heap = (const void *)address;
        struct patch_site site = {(const uint8_t *)address, symbol->st_size,
                                  entry_for(found, name, replaces_malloc), name};
        bool is_wanted =
            site.entry != ENTRY_COUNT && entry_can_be_patched(site.entry) && plan->count < PATCHES_MAX;
        /* One function can have several names. */
        for (size_t i = 0; is_wanted && i < plan->count; i++)
            is_wanted = plan->sites[i].function != site.function;
        if (is_wanted) plan->sites[plan->count++] = site;
        if (is_wanted && site.entry == ENTRY_do_rallocx) plan->slow_flags = find_slow_flags(object, file);
    }
}

static bool has_both_sides(const struct patch_plan *plan) {
    size_t frees = 0;
    for (size_t i = 0; i < plan->count; i++) frees += entry_frees(plan->sites[i].entry);
    return frees && frees < plan->count;
}

static void apply_plan(const struct link_map *object, const struct patch_plan *plan, bool may_be_running) {
    struct patch_outcome outcome = may_be_running ? (struct patch_outcome){0} : patches_apply(plan);
    const char *file = object_file_name(object);
    record_metadata(&(struct metadata){.kind = METADATA_ALLOCATOR, .text = metadata_string(file)});
    if (outcome.left_out)
        record_warning("The start of ", outcome.left_out, " in ", file, " was not understood, so ",
                       outcome.is_done ? "the blocks from that function" : "that allocator's blocks",
                       " are not seen.");
    else if (!outcome.is_done)
        record_warning("The blocks of the allocator in ", file, " are not seen, because ",
                       may_be_running ? "its code was running before it could be hooked."
                                      : "its code may not be changed.");
    if (!outcome.is_done) return;
    if (process.settings.debug) log_line("hooked the allocator in ", file);
    if (hooked_count < HOOKED_MAX) {
        hooked[hooked_count] = plan->code;
        hooked_count++;
    }
    covers_malloc |= object == defined_ahead("malloc");
}

/* Reading a file's symbols takes time, so its imports must suggest an allocator, or a Rust program. */
static bool may_have_allocator(const struct link_map *object) {
    if (object == own_object() || is_allocator_library(object)) return false;
    bool is_likely = object_imports(object, "madvise") ||
                     (object_imports(object, "sigaltstack") && object_imports(object, "_Unwind_Backtrace"));
    return is_likely && !runtimes_have_allocator_in(object);
}

static void hook_object(const struct link_map *object, bool may_be_running) {
    static struct patch_plan plan;
    struct symbol_file file;
    if (!may_have_allocator(object) || !symbol_file_open(object, &file)) return;
    struct findings found = find_allocators(&file);
    if (found.count || (found.has_rust && !found.rust_uses_malloc)) {
        make_plan(object, &file, &found, &plan);
        if (has_both_sides(&plan)) apply_plan(object, &plan, may_be_running);
    }
    symbol_file_close(&file);
}

/* A library's constructor can allocate before memtrack's has run. */
static struct {
    struct range pages;
    uint64_t caller;
} early[EARLY_MAX];
static _Atomic size_t early_count;

void linked_allocators_note_mapping(struct range pages, uint64_t caller) {
    size_t index = process.is_running ? EARLY_MAX : early_count++;
    if (index < EARLY_MAX) early[index] = (__typeof__(*early)){pages, caller};
}

void linked_allocators_start(void) {
    /* A library's constructor can have started threads. Nothing but its malloc leads into the program before
     * main. */
    for (const struct link_map *object = loaded_objects(); object; object = object->l_next)
        hook_object(object, own_object_came_late() ||
                                (!is_single_threaded() &&
                                 (object != loaded_objects() || object == defined_ahead("malloc"))));
    for (size_t i = 0; i < early_count && i < EARLY_MAX; i++)
        if (in_linked_allocator(early[i].caller))
            record_event(
                (struct event){0, early[i].pages.start, early[i].pages.size, PAGES_FOR_BLOCKS, RECORD_MAP},
                NULL);
    if (covers_malloc) mappings_see_loader();
}

void linked_allocators_add(const struct link_map *object) { hook_object(object, false); }
