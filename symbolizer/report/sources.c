#include "symbolizer/report/sources.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "symbolizer/runtimes/classify.h"

enum { MAX_FILE_BYTES = 16 << 20, MAX_TOTAL_BYTES = 64 << 20, MAX_LINE_BYTES = 1000 };

struct source_file {
    char *text;
    GArray *starts; /* uint32_t: the offset of each line */
};

struct sources {
    GHashTable *files; /* by path; one that cannot be read has no lines */
    size_t bytes_read;
};

static bool is_code(const char *path) {
    static const char *const endings[] = {".c",   ".h",   ".cc", ".cpp", ".cxx", ".hh",
                                          ".hpp", ".hxx", ".rs", ".go",  ".zig", NULL};
    const char *ending = strrchr(path, '.');
    return ending && (g_strv_contains(endings, ending) || is_script_ending(ending));
}

static void load(struct sources *sources, const char *path, struct source_file *file) {
    struct stat status;
    /* Before opening, which a device may act on. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES ||
        sources->bytes_read + status.st_size > MAX_TOTAL_BYTES)
        return;
    g_autofree char *target = realpath(path, NULL);
    int fd = target && is_code(target) ? open_regular(target, &(uint64_t){0}) : -1;
    if (fd < 0) return;
    file->text = g_malloc0(status.st_size + 1);
    ssize_t size = read(fd, file->text, status.st_size);
    close(fd);
    sources->bytes_read += status.st_size;
    for (uint32_t i = 0; (ssize_t)i < size; i++)
        if (i == 0 || file->text[i - 1] == '\n') g_array_append_val(file->starts, i);
}

static void free_file(gpointer data) {
    struct source_file *file = data;
    g_free(file->text);
    g_array_unref(file->starts);
    g_free(file);
}

struct sources *sources_new(void) {
    struct sources *sources = g_new0(struct sources, 1);
    sources->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_file);
    return sources;
}

void sources_free(struct sources *sources) {
    g_hash_table_unref(sources->files);
    g_free(sources);
}

char *sources_line_at(struct sources *sources, const struct frame *frame, uint32_t number) {
    if (!frame->file || !number || frame->owner == OWNER_RUNTIME || !is_code(frame->file)) return NULL;
    struct source_file *file = g_hash_table_lookup(sources->files, frame->file);
    if (!file) {
        file = g_new0(struct source_file, 1);
        file->starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        load(sources, frame->file, file);
        g_hash_table_insert(sources->files, g_strdup(frame->file), file);
    }
    if (number > file->starts->len) return NULL;
    char *line = g_strndup(file->text + g_array_index(file->starts, uint32_t, number - 1), MAX_LINE_BYTES);
    line[strcspn(line, "\n")] = '\0';
    return g_strchomp(line);
}

char *sources_line(struct sources *sources, const struct frame *frame) {
    char *line = sources_line_at(sources, frame, frame->line);
    return line ? g_strdelimit(g_strchug(line), "\t", ' ') : NULL;
}
