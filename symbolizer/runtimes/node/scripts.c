#include "symbolizer/runtimes/node/scripts.h"

#include "common/hash.h"
#include "common/text.h"
#include "symbolizer/runtimes/node/jit_name.h"

struct scripts {
    GHashTable *unfinished; /* a serial number to a GString */
    GPtrArray *all;
    GHashTable *by_file, *hashes;
    GArray *code_places;
    struct code_lines *code_lines;
};

static void script_free(void *data) {
    struct script *script = data;
    g_free(script->file);
    g_free(script->link);
    g_free(script->inline_map);
    g_free(script);
}

static void text_free(void *text) { g_string_free(text, TRUE); }

struct scripts *scripts_new(void) {
    struct scripts *scripts = g_new(struct scripts, 1);
    *scripts = (struct scripts){
        .unfinished = g_hash_table_new_full(NULL, NULL, NULL, text_free),
        .all = g_ptr_array_new_with_free_func(script_free),
        .by_file = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
        .hashes = g_hash_table_new(g_int64_hash, g_int64_equal),
        .code_places = g_array_new(FALSE, FALSE, sizeof(struct code_place)),
        .code_lines = code_lines_new(),
    };
    return scripts;
}

void scripts_free(struct scripts *scripts) {
    if (!scripts) return;
    g_hash_table_unref(scripts->unfinished);
    g_hash_table_unref(scripts->by_file);
    g_hash_table_unref(scripts->hashes);
    g_ptr_array_unref(scripts->all);
    g_array_unref(scripts->code_places);
    code_lines_free(scripts->code_lines);
    g_free(scripts);
}

/* Gives 0 at the end. */
static uint64_t take_number(const char **at) { return g_ascii_strtoull(*at, (char **)at, 10); }

static void read_line(struct script *script, const char *line) {
    const char *value;
    bool has_map = script->link || script->inline_map;
    if ((value = text_after(line, SCRIPT_KEY_LINES))) {
        script->length = (uint32_t)take_number(&value);
        for (size_t i = 0; i < SCRIPT_SAMPLES; i++) script->lines[i] = (uint32_t)take_number(&value);
    } else if (!has_map && (value = text_after(line, SCRIPT_KEY_LINK))) {
        script->link = g_strdup(value);
    } else if (!has_map && (value = text_after(line, SCRIPT_KEY_MAP))) {
        script->inline_map = g_strdup(value);
    }
}

static void add_script(struct scripts *scripts, GString *record, uint64_t ticks) {
    uint64_t hash = hash_bytes(record->str, record->len);
    char *code = strstr(record->str, "\n" SCRIPT_KEY_CODE);
    if (!code || g_hash_table_contains(scripts->hashes, &hash)) return;
    struct jit_name name;
    jit_name_init(&name, code + strlen("\n" SCRIPT_KEY_CODE));
    g_autofree char *file = g_steal_pointer(&name.file);
    jit_name_deinit(&name);
    if (!file) return;

    struct script *script = g_new(struct script, 1);
    *script = (struct script){.file = g_steal_pointer(&file), .hash = hash, .ticks = ticks};
    *code = '\0';
    for (char *rest = record->str, *line; (line = strsep(&rest, "\n"));) read_line(script, line);
    g_ptr_array_add(scripts->all, script);
    g_hash_table_add(scripts->hashes, &script->hash);
    GPtrArray *of_file = g_hash_table_lookup(scripts->by_file, script->file);
    if (!of_file) g_hash_table_insert(scripts->by_file, script->file, of_file = g_ptr_array_new());
    g_ptr_array_add(of_file, script);
}

static void add_piece(struct scripts *scripts, const struct metadata *metadata) {
    void *serial = (void *)metadata->script.serial;
    GString *record = g_hash_table_lookup(scripts->unfinished, serial);
    if (!record) g_hash_table_insert(scripts->unfinished, serial, record = g_string_new(NULL));
    g_string_append(record, metadata->text.data);
    if (record->len != metadata->script.size) return;
    add_script(scripts, record, metadata->ticks);
    g_hash_table_remove(scripts->unfinished, serial);
}

static void add_code_places(struct scripts *scripts, const struct metadata *metadata) {
    for (const char *at = metadata->text.data;;) {
        struct code_place place = {.address = take_number(&at), .time = metadata->clock.ns};
        place.line = (uint32_t)take_number(&at);
        place.column = (uint32_t)take_number(&at);
        if (!place.address) return;
        g_array_append_val(scripts->code_places, place);
    }
}

void scripts_add_metadata(struct scripts *scripts, const struct metadata *metadata) {
    (metadata->kind == METADATA_SCRIPT ? add_piece : add_code_places)(scripts, metadata);
}

const GPtrArray *scripts_all(const struct scripts *scripts) { return scripts->all; }

const GPtrArray *scripts_of_file(const struct scripts *scripts, const char *file) {
    return scripts ? g_hash_table_lookup(scripts->by_file, file) : NULL;
}

const GArray *scripts_code_places(const struct scripts *scripts) { return scripts->code_places; }

struct code_lines *scripts_code_lines(const struct scripts *scripts) {
    return scripts->code_lines;
}
