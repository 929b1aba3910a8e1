#include "symbolizer/report/html_frames.h"

#include "symbolizer/report/display.h"

enum { MAX_SOURCE = 160, LINES_AROUND = 4 };

void frame_table_init(struct frame_table *table, struct sources *sources) {
    *table = (struct frame_table){sources, json_array(), json_object(), g_hash_table_new(NULL, NULL),
                                  g_hash_table_new(g_str_hash, g_str_equal)};
}

void frame_table_deinit(struct frame_table *table) {
    json_decref(table->rows);
    json_decref(table->snippets);
    g_hash_table_unref(table->numbers);
    g_hash_table_unref(table->paths);
}

json_t *append_numbers(json_t *array, const uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) json_array_append_new(array, count_json(values[i]));
    return array;
}

static const char *path_of(struct frame_table *table, const char *file) {
    const char *path = g_hash_table_lookup(table->paths, file);
    if (!path) g_hash_table_insert(table->paths, (gpointer)file, (gpointer)(path = display_path(file)));
    return path;
}

uint32_t frame_table_list(struct frame_table *table, const struct frame *frame) {
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(table->numbers, frame));
    if (known) return known - 1;
    g_autofree char *name = display_name(frame);
    g_autofree char *source = table->sources ? sources_line(table->sources, frame) : NULL;
    const char *file = frame->file ? path_of(table, frame->file) : NULL;
    json_array_append_new(
        table->rows,
        json_pack("[oooosiooii]", line_json(name, PAGE_TEXT_MAX), line_json(file, PAGE_TEXT_MAX),
                  count_json(frame->line), line_json(frame->module, PAGE_TEXT_MAX), frame_kind_name(frame),
                  frame->owner, line_json(source, MAX_SOURCE),
                  line_json(strcmp(frame->label, name) != 0 ? frame->label : NULL, PAGE_TEXT_MAX),
                  frame->is_remainder, frame->is_wrapper));
    guint count = json_array_size(table->rows);
    g_hash_table_insert(table->numbers, (gpointer)frame, GUINT_TO_POINTER(count));
    return count - 1;
}

/* A tab would be shown as its escape. */
static json_t *source_json(const char *line) {
    g_autoptr(GString) spaced = g_string_new(line);
    g_string_replace(spaced, "\t", "    ", 0);
    return line_json(spaced->str, MAX_SOURCE);
}

uint32_t frame_table_list_place(struct frame_table *table, const struct frame *frame) {
    uint32_t number = frame_table_list(table, frame);
    g_autofree char *key = g_strdup_printf("%u", number);
    if (!table->sources || json_object_get(table->snippets, key)) return number;
    g_autofree char *own = sources_line(table->sources, frame);
    if (!own) return number;
    uint32_t first = MAX(frame->line, LINES_AROUND + 1) - LINES_AROUND;
    json_t *lines = json_array();
    for (uint32_t line = first; line <= frame->line + LINES_AROUND; line++) {
        g_autofree char *text = sources_line_at(table->sources, frame, line);
        json_array_append_new(lines, source_json(text));
    }
    json_object_set_new(table->snippets, key,
                        json_pack("{soso}", "first", count_json(first), "lines", lines));
    return number;
}
