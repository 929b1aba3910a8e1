#include "symbolizer/runtimes/node/source_maps.h"

#include "base/error.h"
#include "symbolizer/runtimes/node/original_function.h"
#include "symbolizer/runtimes/node/script_origin.h"

enum { HARVEST_MS = 250, SCRIPTS_OF_FILE_MAX = 64 };

struct source_maps {
    const struct run_scripts *run;
    char **search_paths;
    GPtrArray *warnings;
    GHashTable *by_hash,
        *by_file; /* the origins of the scripts that were noted, and of those that were not */
    bool has_warned[ORIGIN_PROBLEM_COUNT], has_warned_of_versions;
};

struct source_maps *source_maps_new(const struct run_scripts *run, char **search_paths, GPtrArray *warnings) {
    struct source_maps *maps = g_new(struct source_maps, 1);
    *maps = (struct source_maps){
        .run = run,
        .search_paths = search_paths,
        .warnings = warnings,
        .by_hash =
            g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)script_origin_free),
        .by_file = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)script_origin_free),
    };
    return maps;
}

void source_maps_free(struct source_maps *maps) {
    g_hash_table_unref(maps->by_hash);
    g_hash_table_unref(maps->by_file);
    g_free(maps);
}

static bool is_in_package(const char *file) { return strstr(file, "/node_modules/"); }

/* One cause tends to affect many scripts, so only the first is named. */
static void warn_of(struct source_maps *maps, enum origin_problem problem, const char *file) {
    static const char *const sentences[ORIGIN_PROBLEM_COUNT] = {
        [ORIGIN_CHANGED] =
            "or its source map has changed since the run, so the map is not applied. Give the folder of the "
            "old files with --search-path.",
        [ORIGIN_MAP_MISSING] =
            "links to a source map that is not there, so its lines are the generated ones. Give the map's "
            "folder with --search-path.",
        [ORIGIN_MAP_DAMAGED] = "has a damaged source map, which is applied only as far as it is sound.",
        [ORIGIN_TRANSFORMED] =
            "has no lines, because a loader changed its text and gave no source map. Have the loader write "
            "inline source maps.",
    };
    /* Packages often name a map that they do not ship. */
    if (!problem || maps->has_warned[problem] || (problem == ORIGIN_MAP_MISSING && is_in_package(file)))
        return;
    maps->has_warned[problem] = true;
    warn(maps->warnings, "%s %s Other scripts may be affected too.", file, sentences[problem]);
}

static const struct script_origin *origin_of(struct source_maps *maps, const char *file,
                                             const struct script *script) {
    GHashTable *known = script ? maps->by_hash : maps->by_file;
    struct script_origin *origin = g_hash_table_lookup(known, script ? (const void *)&script->hash : file);
    if (origin) return origin;
    origin = script_origin_new(maps->run, maps->search_paths, file, script);
    g_hash_table_insert(known, script ? (void *)&script->hash : g_strdup(file), origin);
    warn_of(maps, origin->problem, file);
    return origin;
}

/* Returns whether the map covers it. A bundler can have put code from another file into the function. */
static bool map_running_place(const struct script_origin *origin, struct jit_name *name) {
    struct original_place place;
    if (!origin->map || name->running_line < origin->first_mapped_line || !name->running_column ||
        !source_map_find(origin->map, name->running_line - 1, name->running_column - 1, &place) ||
        !place.source)
        return false;
    g_free(name->file);
    name->file = g_strdup(place.source);
    name->line = place.line + 1;
    return true;
}

static void apply_origin(const struct script_origin *origin, struct jit_name *name) {
    bool is_top_level = name->line == 1 && name->column == 1;
    bool is_mapped = origin->map && (is_top_level || name->line >= origin->first_mapped_line) &&
                     original_function(origin->map, origin->classes, name);
    if (!name->running_line) {
        if (!is_mapped && !origin->has_own_lines && !is_top_level) name->line = 0;
    } else if (!map_running_place(origin, name)) {
        name->line = !is_mapped && origin->has_own_lines ? name->running_line : 0;
    }
}

/* V8's name for code does not say which of a file's scripts it is from, so those that can hold it must agree.
 */
static bool apply_agreed(struct source_maps *maps, const GPtrArray *scripts, struct jit_name *name) {
    if (scripts->len > SCRIPTS_OF_FILE_MAX) return false;
    struct jit_name agreed = {0};
    bool agree = true;
    for (guint i = 0; agree && i < scripts->len; i++) {
        const struct script *script = scripts->pdata[i];
        if (scripts->len > 1 && name->line > script->lines[SCRIPT_SAMPLES - 1] + 1) continue;
        struct jit_name version = *name;
        version.function = g_strdup(name->function);
        version.file = g_strdup(name->file);
        apply_origin(origin_of(maps, name->file, script), &version);
        agree = !agreed.file || (version.line == agreed.line && !strcmp(version.file, agreed.file) &&
                                 !strcmp(version.function, agreed.function));
        jit_name_deinit(&agreed);
        agreed = version;
    }
    agree = agree && agreed.file;
    jit_name_deinit(agree ? name : &agreed);
    if (agree) *name = agreed;
    return agree;
}

void source_maps_apply(struct source_maps *maps, const struct scripts *scripts, struct jit_name *name) {
    const GPtrArray *of_file = name->file ? scripts_of_file(scripts, name->file) : NULL;
    if (!of_file) {
        if (name->file && g_path_is_absolute(name->file))
            apply_origin(origin_of(maps, name->file, NULL), name);
        else if (name->running_line)
            name->line = name->running_line;
    } else if (!apply_agreed(maps, of_file, name)) {
        name->line = 0;
        if (!maps->has_warned_of_versions)
            warn(maps->warnings,
                 "%s was compiled from several texts in one process, so some of its functions have no lines.",
                 name->file);
        maps->has_warned_of_versions = true;
    }
}

enum urgency { OWN_SCRIPT, PACKAGE_WITH_LINK, PACKAGE, URGENCY_COUNT };

static enum urgency urgency_of(const struct script *script) {
    return !is_in_package(script->file) ? OWN_SCRIPT : script->link ? PACKAGE_WITH_LINK : PACKAGE;
}

void source_maps_harvest(const struct run_scripts *run) {
    int64_t deadline = g_get_monotonic_time() + HARVEST_MS * G_TIME_SPAN_MILLISECOND;
    g_autoptr(GHashTable) done = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (enum urgency urgency = 0; urgency < URGENCY_COUNT; urgency++) {
        for (guint p = 0; p < run->by_process->len; p++) {
            const struct scripts *scripts = run->by_process->pdata[p];
            for (guint i = 0; scripts && i < scripts_all(scripts)->len; i++) {
                struct script *script = scripts_all(scripts)->pdata[i];
                if (urgency_of(script) != urgency || !g_hash_table_add(done, &script->hash)) continue;
                script_origin_harvest(run, script);
                if (g_get_monotonic_time() > deadline) return;
            }
        }
    }
}
