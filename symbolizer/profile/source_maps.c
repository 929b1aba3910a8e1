#include "symbolizer/profile/source_maps.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/hash.h"
#include "symbolizer/base/error.h"
#include "symbolizer/base/files.h"
#include "symbolizer/base/json_values.h"
#include "symbolizer/profile/jit_files.h"

#define COMMENT "sourceMappingURL="

enum { FILE_BYTES_MAX = 256 << 20, CLOCK_SLACK_NS = 50 * NS_PER_MS };

struct source_maps {
    const struct profile *profile;
    GPtrArray *warnings;
    GHashTable *by_script;
};

struct source_maps *source_maps_new(const struct profile *profile, GPtrArray *warnings) {
    struct source_maps *maps = g_new(struct source_maps, 1);
    *maps = (struct source_maps){
        profile, warnings,
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)source_map_free)};
    return maps;
}

void source_maps_free(struct source_maps *maps) {
    g_hash_table_unref(maps->by_script);
    g_free(maps);
}

static char *read_text(const char *path, size_t *size) {
    struct stat status;
    char *text = NULL;
    if (!stat(path, &status) && S_ISREG(status.st_mode) && status.st_size <= FILE_BYTES_MAX)
        g_file_get_contents(path, &text, size, NULL);
    return text;
}

static bool changed_since_run(const struct profile *profile, const char *path) {
    uint64_t duration =
        timebase_ns(&profile->timebase, profile->last_note_ticks) - profile->control.origin.ns;
    struct stat status;
    return !stat(path, &status) &&
           timespec_ns(status.st_mtim) > profile->control.started_wall_ns + duration + CLOCK_SLACK_NS;
}

/* The comment must be the script's last line: a tool's own code can hold the same words. */
static char *find_url(const char *script) {
    size_t size;
    g_autofree char *text = read_text(script, &size);
    if (!text) return NULL;
    while (size && g_ascii_isspace(text[size - 1])) text[--size] = '\0';
    const char *newline = memrchr(text, '\n', size), *last_line = newline ? newline : text;
    const char *comment = g_strrstr(last_line, "//# " COMMENT);
    return comment && !strpbrk(comment, "\"'`") ? g_strdup(comment + strlen("//# " COMMENT)) : NULL;
}

static char *resolve(const char *url, const char *folder) {
    if (g_str_has_prefix(url, "file://")) url += strlen("file://");
    if (strstr(url, "://")) return g_strdup(url);
    g_autofree char *path = g_uri_unescape_string(url, NULL);
    return g_canonicalize_filename(path ? path : url, folder);
}

/* Keeps what naming needs, with each source as a whole path. */
static json_t *reduce(json_t *map, const char *folder) {
    const char *root = json_string_value(json_object_get(map, "sourceRoot"));
    json_t *sources = json_array(), *source;
    size_t index;
    json_array_foreach(json_object_get(map, "sources"), index, source) {
        const char *name = json_is_string(source) ? json_string_value(source) : "";
        g_autofree char *url = g_strconcat(
            root ? root : "", root && *root && !g_str_has_suffix(root, "/") ? "/" : "", name, NULL);
        g_autofree char *path = resolve(url, folder), *valid = g_utf8_make_valid(path, -1);
        json_array_append_new(sources, *name ? json_string(valid) : json_null());
    }
    return json_pack("{s:o, s:O?, s:O}", "sources", sources, "names", json_object_get(map, "names"),
                     "mappings", json_object_get(map, "mappings"));
}

static json_t *read_original(struct source_maps *maps, const char *script) {
    g_autofree char *url = find_url(script);
    if (!url) return NULL;
    g_autofree char *script_folder = g_path_get_dirname(script);
    const char *inline_data = g_str_has_prefix(url, "data:") ? strstr(url, ";base64,") : NULL;
    g_autofree char *path = inline_data ? g_strdup(script) : resolve(url, script_folder);
    if (changed_since_run(maps->profile, script) || changed_since_run(maps->profile, path)) {
        warn(maps->warnings, "%s has changed since the run, so its source map is not applied.", script);
        return NULL;
    }
    size_t size = 0;
    g_autofree char *text = inline_data ? (char *)g_base64_decode(inline_data + strlen(";base64,"), &size)
                                        : read_text(path, &size);
    /* Packages often name a map that they do not ship. */
    if (!text) return NULL;
    json_auto_t *map = file_json(text, size, JSON_ALLOW_NUL, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    json_t *reduced = reduce(map, folder);
    if (!reduced)
        warn(maps->warnings, "The source map of %s is damaged, or is an index map, and is not applied.",
             script);
    return reduced;
}

static json_t *load(struct source_maps *maps, const char *script) {
    g_autofree char *stored = g_strdup_printf("%s/source-map-%016" PRIx64, maps->profile->folder,
                                              hash_bytes(script, strlen(script)));
    size_t size;
    g_autofree char *text = read_text(stored, &size);
    json_t *map = text ? json_loadb(text, size, JSON_ALLOW_NUL, NULL) : NULL;
    if (text && !map) warn(maps->warnings, "The stored source map of %s is damaged.", script);
    if (map || !(map = read_original(maps, script))) return map;
    char *dump = json_dumps(map, JSON_COMPACT);
    if (dump) file_replace_with(stored, dump, strlen(dump));
    free(dump);
    return map;
}

const struct source_map *source_maps_find(struct source_maps *maps, const char *script) {
    void *map = NULL;
    if (!script || script[0] != '/' || g_hash_table_lookup_extended(maps->by_script, script, NULL, &map))
        return map;
    json_auto_t *json = load(maps, script);
    g_hash_table_insert(maps->by_script, g_strdup(script), map = source_map_new(json));
    return map;
}

void source_maps_harvest(const struct profile *profile) {
    g_autoptr(GPtrArray) ignored = g_ptr_array_new_with_free_func(g_free);
    struct source_maps *maps = source_maps_new(profile, ignored);
    for (guint p = 0; p < profile->processes->len; p++) {
        const struct profile_process *process = profile->processes->pdata[p];
        struct jit_code *code = process->jit_sources->len ? jit_files_load(profile, process, ignored) : NULL;
        for (guint i = 0; code && i < jit_code_symbols(code)->len; i++) {
            struct jit_name name;
            jit_name_init(&name, ((const struct jit_symbol *)jit_code_symbols(code)->pdata[i])->name);
            if (name.kind == JIT_JS) source_maps_find(maps, name.file);
            jit_name_deinit(&name);
        }
        jit_code_free(code);
    }
    source_maps_free(maps);
}
