#include "symbolizer/unwind/code.h"

#include "base/error.h"
#include "common/hash.h"
#include "symbolizer/elf/symbol_table.h"
#include "symbolizer/profile/jit_files.h"
#include "symbolizer/store/store.h"
#include "symbolizer/unwind/arch/libunwind_target.h"
#include "symbolizer/unwind/arch/machines.h"

enum { FORK_DEPTH_MAX = 4096 };

struct code_table {
    const struct profile *profile;
    const struct machine *machine;
    struct module_store *store;
    struct runtimes *runtimes;
    GPtrArray *jit; /* by process index */
    GMutex lock;
    GHashTable *known;
    GPtrArray *locations;
    GHashTable *libc_symbols; /* by module; NULL where it has none */
};

static guint location_hash(const void *data) {
    const struct location *location = data;
    return (guint)hash_index(
        location->address + (uintptr_t)location->module * 31 + (uintptr_t)location->symbol * 61, 32);
}

static gboolean location_equal(const void *left, const void *right) {
    const struct location *a = left, *b = right;
    return a->address == b->address && a->module == b->module && a->symbol == b->symbol &&
           (a->module || a->path == b->path);
}

static void free_jit(void *code) {
    if (code) jit_code_free(code);
}

static void free_symbols(void *symbols) {
    if (symbols) symbol_table_free(symbols);
}

bool code_check_machine(const struct profile *profile, GError **error) {
    return machine_of(profile->control.machine) ||
           fail(error,
                "%s was recorded on ELF machine %u, and this memtrack reads profiles from " MACHINE_NAMES
                "; use a newer one",
                profile->folder, profile->control.machine);
}

struct code_table *code_table_new_unnamed(const struct profile *profile, struct module_store *store) {
    struct code_table *table = g_new0(struct code_table, 1);
    table->profile = profile;
    table->machine = machine_of(profile->control.machine);
    table->store = store;
    table->jit = g_ptr_array_new_with_free_func(free_jit);
    table->runtimes = runtimes_open(profile);
    g_mutex_init(&table->lock);
    table->known = g_hash_table_new(location_hash, location_equal);
    table->locations = g_ptr_array_new_with_free_func(g_free);
    table->libc_symbols = g_hash_table_new_full(NULL, NULL, NULL, free_symbols);
    return table;
}

/* The first reading tells which other code the needed code refers to. */
static struct jit_code *load_thinly(struct code_table *table, const struct profile_process *process,
                                    struct needed_code *needed, GPtrArray *warnings) {
    struct jit_code *first = jit_files_load_thinly(table->profile, process, needed, warnings);
    runtimes_amend_code(table->runtimes, process, first);
    runtimes_add_needed_code(table->runtimes, process, needed);
    jit_code_free(first);
    return jit_files_load_thinly(table->profile, process, needed, warnings);
}

struct code_table *code_table_new(const struct profile *profile, struct module_store *store,
                                  const GPtrArray *needed, GPtrArray *warnings) {
    struct code_table *table = code_table_new_unnamed(profile, store);
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        struct jit_code *jit = needed && needed->pdata[i]
                                   ? load_thinly(table, process, needed->pdata[i], warnings)
                                   : jit_files_load(profile, process, warnings);
        if (jit) runtimes_amend_code(table->runtimes, process, jit);
        g_ptr_array_add(table->jit, jit);
    }
    return table;
}

void code_table_free(struct code_table *table) {
    g_ptr_array_unref(table->locations);
    g_hash_table_unref(table->known);
    g_hash_table_unref(table->libc_symbols);
    g_mutex_clear(&table->lock);
    g_ptr_array_unref(table->jit);
    runtimes_close(table->runtimes);
    g_free(table);
}

const struct machine *code_table_machine(const struct code_table *table) { return table->machine; }

const struct runtimes *code_table_runtimes(const struct code_table *table) { return table->runtimes; }

bool code_table_in_libc_start(struct code_table *table, const struct location *location) {
    if (!location_is_in(location, LIBC_PREFIX)) return false;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);
    (void)locker;
    void *symbols = NULL;
    if (!g_hash_table_lookup_extended(table->libc_symbols, location->module, NULL, &symbols)) {
        symbols = module_read_symbols(location->module);
        g_hash_table_insert(table->libc_symbols, location->module, symbols);
    }
    const char *name = symbols ? symbol_table_find(symbols, location->address) : NULL;
    return name && g_str_has_prefix(name, "__libc_start_main");
}

uint32_t code_table_count(const struct code_table *table) { return table->locations->len; }

const struct location *code_table_location(const struct code_table *table, uint32_t id) {
    return table->locations->pdata[id];
}

const struct location *code_table_look_up(struct code_table *table, uint32_t id) {
    g_mutex_lock(&table->lock);
    const struct location *location = code_table_location(table, id);
    g_mutex_unlock(&table->lock);
    return location;
}

static const struct jit_code *code_table_jit(const struct code_table *table,
                                             const struct profile_process *process) {
    return process->index < table->jit->len ? table->jit->pdata[process->index] : NULL;
}

/* Alpine's name for the file, and Debian's. glibc's always has a version. */
static bool is_in_musl(const struct location *location) {
    return location_is_in(location, "ld-musl") || !strcmp(module_file_name(location->module), "libc.so");
}

static enum step_method method_without_cfi(const struct location *location) {
    if (location->is_trampoline) return STEP_BY_TRAMPOLINE;
    if (!location->path) return STEP_BY_FRAME_POINTER;
    if (!location->module) return STEP_UNREADABLE;
    if (is_in_musl(location)) return STEP_IN_MUSL;
    if (location_is_in(location, LOADER_PREFIX)) return STEP_AT_LOADER_ENTRY;
    return location->runtime && location->runtime->keeps_frame_pointers ? STEP_BY_FRAME_POINTER
                                                                        : STEP_BY_GUESSED_FRAME_POINTER;
}

static enum step_method method_by_cfi(const struct machine *machine, const struct location *location) {
    switch (location->rule.kind) {
    case RULE_OFFSETS:
        return STEP_BY_RULE;
    case RULE_LEAF:
        return STEP_BY_LINK_REGISTER;
    case RULE_ROOT:
        return STEP_AT_ROOT;
    case RULE_EXPRESSION:
        if (machine->elf == LIBUNWIND_MACHINE) return STEP_BY_LIBUNWIND;
        return location->rule.signal_frame ? STEP_BY_SIGNAL_FRAME : STEP_BY_GUESSED_FRAME_POINTER;
    default:
        return method_without_cfi(location);
    }
}

static void choose_method(const struct machine *machine, struct location *location, struct jit_code *jit,
                          bool readable) {
    if (location->module && readable) location->cfi = module_cfi(location->module);
    location->switches_stacks = location->path && runtimes_switch_stacks_in(location->path);
    if (location->symbol) {
        location->is_trampoline = runtimes_have_trampoline(location->symbol);
        location->interpreted_function_offset = runtimes_interpreted_function_offset(location->symbol);
        location->position_offset = runtimes_position_offset(location->symbol);
        location->cfi = machine->jitdump_cfi_is_sound ? jit_code_cfi(jit, location->symbol) : NULL;
    }
    if (location->cfi) location->rule = unwind_rule_at(location->cfi, location->address);
    location->method = readable ? method_by_cfi(machine, location) : STEP_UNREADABLE;
}

static const struct location *intern(struct code_table *table, struct location *wanted, struct jit_code *jit,
                                     bool readable) {
    g_mutex_lock(&table->lock);
    struct location *location = g_hash_table_lookup(table->known, wanted);
    g_mutex_unlock(&table->lock);
    if (location) return location;

    choose_method(table->machine, wanted, jit, readable);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);
    (void)locker;
    if ((location = g_hash_table_lookup(table->known, wanted))) return location;
    wanted->id = table->locations->len;
    location = g_memdup2(wanted, sizeof *wanted);
    g_ptr_array_add(table->locations, location);
    g_hash_table_add(table->known, location);
    return location;
}

static const struct location *in_file(struct code_table *table, const struct placement *placement,
                                      struct sighting sighting) {
    struct location wanted = {.path = placement->path,
                              .sighting = sighting,
                              .is_memtrack = placement->is_memtrack,
                              .address = sighting.address - placement->start + placement->file_offset};
    if (placement->identity)
        wanted.module = module_store_get(table->store, placement->path, placement->identity);
    wanted.runtime = runtime_of_file(table->runtimes, placement);
    bool readable = wanted.module && module_address_at(wanted.module, wanted.address, &wanted.address);
    return intern(table, &wanted, NULL, readable);
}

const struct location *code_table_find(struct code_table *table, const struct profile_process *process,
                                       uint64_t address, uint64_t ticks, uint64_t *from, uint64_t *until) {
    const struct timebase *timebase = &table->profile->timebase;
    *from = 0;
    *until = UINT64_MAX;
    struct sighting sighting = {process, address, ticks};
    bool unmapped = false;
    /* What a forked child has not changed is as its parent had it at the fork, for good. */
    uint64_t ignored_from = 0, ignored_until = UINT64_MAX;
    for (int depth = 0; process && depth < FORK_DEPTH_MAX; depth++) {
        const struct placement *placement =
            unmapped ? NULL : placements_find(&process->placements, address, ticks, until);
        if (placement) *from = MAX(*from, placement->ticks);
        if (placement && placement->path) return in_file(table, placement, sighting);
        unmapped |= placement != NULL;

        struct jit_code *jit = (struct jit_code *)code_table_jit(table, process);
        if (jit) {
            struct jit_lookup found = jit_code_find(jit, address, timebase_ns(timebase, ticks));
            *from = MAX(*from, timebase_ticks(timebase, found.from));
            *until = MIN(*until, timebase_ticks(timebase, found.until));
            if (found.symbol)
                return intern(
                    table,
                    &(struct location){.symbol = found.symbol, .address = address, .sighting = sighting}, jit,
                    true);
        }
        ticks = process->forked_at;
        process = process->forked_from;
        from = &ignored_from;
        until = &ignored_until;
    }
    return intern(table, &(struct location){.address = address, .sighting = sighting}, NULL, true);
}
