#include "symbolizer/runtimes/node/script_origin.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/json_values.h"
#include "common/hash.h"
#include "common/runtimes/node/source_map_text.h"
#include "symbolizer/runtimes/node/script_files.h"

/* One script's way through the files. */
struct inquiry {
    const struct run_scripts *run;
    char **search_paths;
    const char *file;
    const struct script *script;
    char *folder; /* that the map's sources are relative to */
    enum script_fit fit;
    enum origin_problem problem;
    GString *text, *map;
    json_t *classes;
    bool has_link, link_is_files; /* the link is the file's, and not a loader's */
    bool map_is_in_metadata, used_search_path;
};

static void inquiry_deinit(struct inquiry *inquiry) {
    g_free(inquiry->folder);
    if (inquiry->text) g_string_free(inquiry->text, TRUE);
    if (inquiry->map) g_string_free(inquiry->map, TRUE);
    json_decref(inquiry->classes);
}

static void take_text(struct inquiry *inquiry, const char *path) {
    g_autoptr(GString) text = script_file_read(path);
    if (!text) return;
    if (!g_utf8_validate_len(text->str, text->len, NULL)) {
        g_autofree char *valid = g_utf8_make_valid(text->str, (gssize)text->len);
        g_string_assign(text, valid);
    }
    inquiry->fit = inquiry->script ? script_text_fit(text->str, text->len, inquiry->script) : FIT_SAME_TEXT;
    inquiry->text = g_steal_pointer(&text);
}

static void drop_text(struct inquiry *inquiry) {
    if (inquiry->text) g_string_free(g_steal_pointer(&inquiry->text), TRUE);
    inquiry->fit = FIT_UNKNOWN;
}

/* Returns whether the file has changed since V8 compiled it. */
static bool find_text(struct inquiry *inquiry) {
    const struct script *script = inquiry->script;
    take_text(inquiry, inquiry->file);
    bool has_changed =
        inquiry->text && !(script && inquiry->fit == FIT_SAME_TEXT) &&
        script_file_is_newer(inquiry->run, inquiry->file,
                             script ? script->ticks : inquiry->run->profile->last_metadata_ticks);
    if (has_changed) {
        g_autofree char *link = script_text_link(inquiry->text->str, inquiry->text->len);
        if (link && !script) inquiry->problem = ORIGIN_CHANGED;
        drop_text(inquiry);
    }
    if (inquiry->text) return false;
    g_autoptr(GPtrArray) copies =
        script_file_copies(inquiry->run, inquiry->search_paths, inquiry->file, inquiry->file);
    for (guint i = 0; i < copies->len && !inquiry->text; i++) {
        take_text(inquiry, copies->pdata[i]);
        if (inquiry->fit != FIT_SAME_TEXT && inquiry->fit != FIT_WRAPPED) drop_text(inquiry);
    }
    inquiry->used_search_path = inquiry->text;
    return has_changed;
}

static void take_map(struct inquiry *inquiry, GString *map) {
    inquiry->map = g_string_truncate(map, source_map_strip(map->str, map->len));
    inquiry->problem = ORIGIN_SOUND;
}

static bool search_for_map(struct inquiry *inquiry, const char *path) {
    g_autoptr(GPtrArray) copies =
        script_file_copies(inquiry->run, inquiry->search_paths, inquiry->file, path);
    GString *map = copies->len ? script_file_read(copies->pdata[0]) : NULL;
    if (map) take_map(inquiry, map);
    inquiry->used_search_path |= map != NULL;
    return map;
}

static void follow_link(struct inquiry *inquiry, const char *link, bool script_has_changed) {
    g_autofree char *url = g_strndup(link, strcspn(link, "?#")),
                    *path = source_map_resolve(url, inquiry->folder);
    bool is_local = g_path_is_absolute(path);
    bool has_changed =
        script_has_changed ||
        (is_local && script_file_is_newer(inquiry->run, path, inquiry->run->profile->last_metadata_ticks));
    GString *map = is_local && !has_changed ? script_file_read(path) : NULL;
    if (map)
        take_map(inquiry, map);
    else if (!search_for_map(inquiry, path))
        inquiry->problem = has_changed ? ORIGIN_CHANGED : ORIGIN_MAP_MISSING;
    if (!is_local) return;
    g_free(inquiry->folder);
    inquiry->folder = g_path_get_dirname(path);
}

/*
 * V8 takes a link from anywhere, such as the middle of a bundle, and misses some valid spellings. So its link
 * counts only where a loader has added it. One that a loader has left in place no longer fits the text.
 */
static void find_map(struct inquiry *inquiry, bool script_has_changed) {
    const char *noted_link = inquiry->script ? inquiry->script->link : NULL;
    bool has_noted_map = inquiry->script && inquiry->script->inline_map;
    g_autofree char *files_link =
        inquiry->text ? script_text_link(inquiry->text->str, inquiry->text->len) : NULL;
    inquiry->has_link = files_link || noted_link || has_noted_map;
    inquiry->link_is_files = inquiry->fit == FIT_SAME_TEXT || (inquiry->fit == FIT_WRAPPED && files_link);
    const char *link = inquiry->link_is_files              ? files_link
                       : g_strcmp0(noted_link, files_link) ? noted_link
                                                           : NULL;
    bool is_inline = link && !g_ascii_strncasecmp(link, "data:", strlen("data:"));
    if (has_noted_map && (is_inline || !inquiry->link_is_files)) {
        inquiry->map_is_in_metadata = true;
    } else if (is_inline) {
        GString *url = g_string_new(link);
        take_map(inquiry, g_string_truncate(url, data_url_decode(url->str, url->len)));
    } else if (link) {
        follow_link(inquiry, link, script_has_changed);
    } else if (inquiry->fit == FIT_SAME_TEXT || inquiry->fit == FIT_UNKNOWN) {
        /* Bundlers can write a map without a link to it, to be kept out of what is deployed. */
        g_autofree char *path = g_strconcat(inquiry->file, ".map", NULL);
        search_for_map(inquiry, path);
    }
    if (inquiry->fit == FIT_SAME_TEXT && (inquiry->map || inquiry->map_is_in_metadata))
        inquiry->classes = script_text_classes(inquiry->text->str, inquiry->text->len);
}

static char *stored_path(const struct inquiry *inquiry) {
    uint64_t hash =
        inquiry->script ? inquiry->script->hash : hash_bytes(inquiry->file, strlen(inquiry->file));
    return g_strdup_printf("%s/source-map-%016" PRIx64, inquiry->run->profile->folder, hash);
}

static void store(const struct inquiry *inquiry) {
    json_auto_t *head =
        json_pack("{s:i, s:b, s:b, s:b, s:o, s:O?}", "fit", (int)inquiry->fit, "link_is_files",
                  inquiry->link_is_files, "map_is_in_notes", inquiry->map_is_in_metadata, "map_follows",
                  inquiry->map != NULL, "folder", text_json(inquiry->folder), "classes", inquiry->classes);
    char *line = json_dumps(head, JSON_COMPACT);
    if (!line) return;
    g_autofree char *path = stored_path(inquiry),
                    *text = g_strconcat(line, "\n", inquiry->map ? inquiry->map->str : "", NULL);
    free(line);
    file_replace_with(path, text, strlen(text));
}

/* A file of the first release is a map alone, whose sources are whole paths. */
static bool load(struct inquiry *inquiry) {
    g_autofree char *path = stored_path(inquiry);
    g_autoptr(GString) text = script_file_read(path);
    if (!text) return false;
    const char *newline = memchr(text->str, '\n', text->len);
    if (!newline && g_str_has_prefix(text->str, "{\"sources\"")) {
        inquiry->map = g_steal_pointer(&text);
        return true;
    }
    json_auto_t *head = newline ? json_loadb(text->str, (size_t)(newline - text->str), 0, NULL) : NULL;
    if (!head) {
        inquiry->problem = ORIGIN_MAP_DAMAGED;
        return false;
    }
    inquiry->fit =
        (enum script_fit)CLAMP(json_integer_value(json_object_get(head, "fit")), FIT_UNKNOWN, FIT_OTHER_TEXT);
    inquiry->link_is_files = json_is_true(json_object_get(head, "link_is_files"));
    inquiry->map_is_in_metadata = json_is_true(json_object_get(head, "map_is_in_notes")) && inquiry->script &&
                                  inquiry->script->inline_map;
    inquiry->folder = g_strdup(json_string_value(json_object_get(head, "folder")));
    inquiry->classes = json_incref(json_object_get(head, "classes"));
    if (json_is_true(json_object_get(head, "map_follows"))) inquiry->map = g_string_new(newline + 1);
    return true;
}

/* What the user supplies later is not stored, since nothing shows that it is the right file. */
static void inquire(struct inquiry *inquiry) {
    if (load(inquiry)) return;
    bool is_path = g_path_is_absolute(inquiry->file);
    inquiry->folder = is_path ? g_path_get_dirname(inquiry->file) : NULL;
    find_map(inquiry, is_path && find_text(inquiry));
    bool needs_files =
        inquiry->map || (inquiry->text && (inquiry->has_link || inquiry->fit == FIT_OTHER_TEXT));
    if (needs_files && !inquiry->problem && !inquiry->used_search_path) store(inquiry);
}

void script_origin_harvest(const struct run_scripts *run, const struct script *script) {
    struct inquiry inquiry = {.run = run, .file = script->file, .script = script};
    inquire(&inquiry);
    inquiry_deinit(&inquiry);
}

struct script_origin *script_origin_new(const struct run_scripts *run, char **search_paths, const char *file,
                                        const struct script *script) {
    struct inquiry inquiry = {.run = run, .search_paths = search_paths, .file = file, .script = script};
    inquire(&inquiry);
    struct script_origin *origin = g_new(struct script_origin, 1);
    *origin = (struct script_origin){
        .problem = inquiry.problem,
        .has_own_lines =
            inquiry.fit == FIT_UNKNOWN ? !inquiry.map_is_in_metadata : inquiry.fit != FIT_OTHER_TEXT,
        .first_mapped_line = inquiry.fit == FIT_WRAPPED && inquiry.link_is_files ? 2 : 1,
        .classes = json_incref(inquiry.classes),
    };
    const char *text = inquiry.map_is_in_metadata ? script->inline_map
                       : inquiry.map              ? inquiry.map->str
                                                  : NULL;
    if (text) {
        json_auto_t *json = json_loads(text, SOURCE_MAP_JSON_FLAGS, NULL);
        origin->map = source_map_new(json, inquiry.folder);
        if (source_map_is_damaged(origin->map)) origin->problem = ORIGIN_MAP_DAMAGED;
    } else if (!origin->has_own_lines && !origin->problem) {
        origin->problem = ORIGIN_TRANSFORMED;
    }
    inquiry_deinit(&inquiry);
    return origin;
}

void script_origin_free(struct script_origin *origin) {
    source_map_free(origin->map);
    json_decref(origin->classes);
    g_free(origin);
}
