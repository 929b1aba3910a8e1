#include "symbolizer/runtimes/runtimes.h"

#include "base/error.h"

#define DECLARE(name) extern const struct runtime name##_runtime;
#define ADDRESS(name) &name##_runtime,
EACH_RUNTIME(DECLARE)

const struct runtime *const runtime_list[RUNTIME_COUNT] = {EACH_RUNTIME(ADDRESS)};

struct runtimes {
    void *states[RUNTIME_COUNT];
    GHashTable *by_file; /* by the identity of a file that the preload pointed out */
};

struct runtimes *runtimes_open(const struct profile *profile) {
    struct runtimes *runtimes = g_new0(struct runtimes, 1);
    runtimes->by_file = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < RUNTIME_COUNT; i++) {
        const struct runtime *runtime = runtime_list[i];
        if (runtime->open) runtimes->states[i] = runtime->open(profile);
        for (guint p = 0; p < profile->processes->len; p++) {
            const struct process_runtime *found =
                process_runtime(profile->processes->pdata[p], runtime->name);
            if (found && found->file)
                g_hash_table_insert(runtimes->by_file, (void *)found->file, (void *)runtime);
        }
    }
    return runtimes;
}

void runtimes_close(struct runtimes *runtimes) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->close) runtime_list[i]->close(runtimes->states[i]);
    g_hash_table_unref(runtimes->by_file);
    g_free(runtimes);
}

void runtimes_amend_code(struct runtimes *runtimes, const struct profile_process *process,
                         struct jit_code *code) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->amend_code) runtime_list[i]->amend_code(runtimes->states[i], process, code);
}

void runtimes_add_needed_code(struct runtimes *runtimes, const struct profile_process *process,
                              struct needed_code *needed) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->add_needed_code)
            runtime_list[i]->add_needed_code(runtimes->states[i], process, needed);
}

void runtimes_harvest(const struct profile *profile) {
    struct runtimes *runtimes = runtimes_open(profile);
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->harvest) runtime_list[i]->harvest(runtimes->states[i]);
    runtimes_close(runtimes);
}

const struct runtime *runtime_of_file(const struct runtimes *runtimes, const struct placement *placement) {
    const struct runtime *runtime = g_hash_table_lookup(runtimes->by_file, placement->identity);
    for (int i = 0; !runtime && i < RUNTIME_COUNT; i++)
        if (matches_pattern(file_name_of(placement->path), runtime_list[i]->file_names))
            runtime = runtime_list[i];
    return runtime;
}

bool runtimes_switch_stacks_in(const char *path) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (matches_pattern(file_name_of(path), runtime_list[i]->stack_switchers)) return true;
    return false;
}

bool runtimes_have_trampoline(const struct jit_symbol *symbol) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (STARTS_WITH(symbol->name, runtime_list[i]->trampoline_prefix)) return true;
    return false;
}

int8_t runtimes_interpreted_function_offset(const struct jit_symbol *symbol) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (!g_strcmp0(symbol->name, runtime_list[i]->interpreter_symbol))
            return runtime_list[i]->interpreted_function_offset;
    return 0;
}

int8_t runtimes_position_offset(const struct jit_symbol *symbol) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->position_offset && runtime_list[i]->position_offset(symbol))
            return runtime_list[i]->position_offset(symbol);
    return 0;
}

const struct deoptimizer *runtimes_deoptimizer(const struct profile_process *process) {
    for (int i = 0; process && i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->deoptimizer && process_runtime(process, runtime_list[i]->name))
            return runtime_list[i]->deoptimizer;
    return NULL;
}

const struct runtime *runtimes_that_folds(const struct profile_process *process) {
    for (int i = 0; process && i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->folds_generated_code && process_runtime(process, runtime_list[i]->name))
            return runtime_list[i];
    return NULL;
}

const char *runtimes_deoptimizer_reason(void) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->deoptimizer) return runtime_list[i]->deoptimizer->truncation_reason;
    return NULL;
}

void runtimes_add_caveats(const struct profile *profile, uint32_t pid, GPtrArray *warnings) {
    for (int i = 0; i < RUNTIME_COUNT; i++) {
        const char *caveat = NULL;
        for (guint p = 0; runtime_list[i]->caveat && !caveat && p < profile->processes->len; p++) {
            const struct profile_process *process = profile->processes->pdata[p];
            if (!pid || process->pid == pid) caveat = runtime_list[i]->caveat(process);
        }
        if (caveat) warn(warnings, "%s", caveat);
    }
}

void runtime_naming_init(struct runtime_naming *naming, const struct runtimes *runtimes, char **search_paths,
                         GPtrArray *warnings) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        naming->of[i] = runtime_list[i]->naming_new
                            ? runtime_list[i]->naming_new(runtimes->states[i], search_paths, warnings)
                            : NULL;
}

void runtime_naming_deinit(struct runtime_naming *naming) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->naming_free) runtime_list[i]->naming_free(naming->of[i]);
}

const struct runtime *runtimes_name_generated(struct runtime_naming *naming, const struct jit_symbol *symbol,
                                              struct generated_frame *frame) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->name_generated && runtime_list[i]->name_generated(naming->of[i], symbol, frame))
            return runtime_list[i];
    *frame = (struct generated_frame){.function = g_strdup(*symbol->name ? symbol->name : "(anonymous)"),
                                      .owner = OWNER_LIBRARY};
    return NULL;
}

const struct runtime *runtimes_name_running(struct runtime_naming *naming, const struct jit_symbol *symbol,
                                            uint64_t address, uint32_t position, GArray *frames) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->name_running &&
            runtime_list[i]->name_running(naming->of[i], symbol, address, position, frames))
            return runtime_list[i];
    struct generated_frame frame;
    const struct runtime *runtime = runtimes_name_generated(naming, symbol, &frame);
    g_array_append_val(frames, frame);
    return runtime;
}

char *runtimes_rename_native(const char *function) {
    char *name = NULL;
    for (int i = 0; !name && i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->rename_native) name = runtime_list[i]->rename_native(function);
    return name;
}

bool runtimes_is_programs_script(const struct jit_symbol *symbol) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->is_programs_script && runtime_list[i]->is_programs_script(symbol)) return true;
    return false;
}
