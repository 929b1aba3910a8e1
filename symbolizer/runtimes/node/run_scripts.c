#include "symbolizer/runtimes/node/run_scripts.h"

#include <string.h>

static void free_scripts(void *scripts) { scripts_free(scripts); }

struct run_scripts *run_scripts_new(const struct profile *profile) {
    struct run_scripts *run = g_new(struct run_scripts, 1);
    *run = (struct run_scripts){profile, g_ptr_array_new_with_free_func(free_scripts)};
    for (guint p = 0; p < profile->processes->len; p++) {
        const struct profile_process *process = profile->processes->pdata[p];
        const GArray *records = process->script_records;
        struct scripts *scripts = records->len || process->line_chunks->len ? scripts_new() : NULL;
        for (guint i = 0; i < records->len; i++)
            scripts_add_metadata(scripts, &g_array_index(records, struct metadata, i));
        g_ptr_array_add(run->by_process, scripts);
    }
    return run;
}

void run_scripts_free(struct run_scripts *run) {
    g_ptr_array_unref(run->by_process);
    g_free(run);
}

static void correct_place(struct jit_code *code, const struct code_place *place) {
    const struct jit_symbol *symbol = jit_code_find(code, place->address, place->time).symbol;
    const char *column = symbol && symbol->start == place->address ? strrchr(symbol->name, ':') : NULL;
    const char *line = column ? memrchr(symbol->name, ':', (size_t)(column - symbol->name)) : NULL;
    if (!line) return;
    g_autofree char *name =
        g_strdup_printf("%.*s:%u:%u", (int)(line - symbol->name), symbol->name, place->line, place->column);
    jit_code_rename(code, symbol, name);
}

void scripts_amend_code(const struct scripts *scripts, struct jit_code *code) {
    jit_code_set_context(code, scripts);
    const GArray *places = scripts_code_places(scripts);
    for (guint i = 0; i < places->len; i++) correct_place(code, &g_array_index(places, struct code_place, i));
}
