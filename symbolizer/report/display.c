#include "symbolizer/report/display.h"

#include "symbolizer/runtimes/classify.h"
#include "symbolizer/symbols/native.h"

char *display_name(const struct frame *frame) {
    return frame->kind == FRAME_NATIVE ? native_name_shorten(frame->name) : g_strdup(frame->name);
}

static bool is_top_of_project(const char *folder) {
    for (const char *const *mark = STRINGS(".git", "package.json", "pyproject.toml", "Cargo.toml"); *mark;
         mark++) {
        g_autofree char *path = g_build_filename(folder, *mark, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS)) return true;
    }
    return false;
}

const char *display_below_here(const char *path) {
    g_autofree char *here = g_get_current_dir();
    const char *below = text_after(path, here);
    return below && *below == '/' && below[1] ? below + 1 : path;
}

const char *display_path(const char *file) {
    const char *in_package = path_in_package(file);
    if (in_package || file[0] != '/') return in_package ? in_package : file;
    const char *below = display_below_here(file);
    if (below != file) return below;
    g_autofree char *folder = g_strdup(file);
    for (char *slash; (slash = strrchr(folder, '/')) != folder;) {
        *slash = '\0';
        if (is_top_of_project(folder)) return file + (slash - folder) + 1;
    }
    return file;
}

char *display_location(const struct frame *frame) {
    if (!frame->file) return frame_is_unnamed(frame) ? NULL : g_strdup(frame->module);
    return g_strdup_printf(frame->line ? "%s:%u" : "%s", display_path(frame->file), frame->line);
}

char *display_place(const struct frame *frame) {
    g_autofree char *name = display_name(frame), *location = display_location(frame);
    return location ? g_strdup_printf("%s (%s)", name, location) : g_steal_pointer(&name);
}

char *display_estimate(const struct result *result) {
    GString *text = g_string_new(NULL);
    if (result->sample_bytes)
        g_string_printf(text, "Figures are estimates, from about one sample in every %s allocated.",
                        display_bytes(result->sample_bytes).text);
    if (result->object_sample_bytes)
        g_string_append_printf(text, "%sObjects are estimates (~), from about one sample in every %s.",
                               text->len ? " " : "", display_bytes(result->object_sample_bytes).text);
    return g_string_free(text, !text->len);
}

char *display_ending(const struct result *result) {
    return result->fatal_error ? g_strconcat("The run ended in ", result->fatal_error, NULL) : NULL;
}
