#include "symbolizer/runtimes/node/script_files.h"

enum { FILE_BYTES_MAX = 256 << 20, CLOCK_SLACK_NS = 50 * NS_PER_MS };

GString *script_file_read(const char *path) {
    struct stat status;
    char *text;
    size_t size;
    if (stat(path, &status) || !S_ISREG(status.st_mode) || status.st_size > FILE_BYTES_MAX ||
        !g_file_get_contents(path, &text, &size, NULL))
        return NULL;
    GString *string = g_string_new_len(text, (gssize)size);
    g_free(text);
    return string;
}

bool script_file_is_newer(const struct run_scripts *run, const char *path, uint64_t ticks) {
    uint64_t age = timebase_ns(&run->profile->timebase, ticks) - run->profile->control.origin.ns;
    struct stat status;
    return !stat(path, &status) &&
           timespec_ns(status.st_mtim) > run->profile->control.started_wall_ns + age + CLOCK_SLACK_NS;
}

/* The last `count` parts of a path, from their slash on. */
static const char *last_parts(const char *path, size_t count) {
    const char *at = path + strlen(path);
    while (at > path && count) count -= *--at == '/';
    return at;
}

static bool fits_another_script(const struct run_scripts *run, const char *script, size_t parts) {
    const char *ending = last_parts(script, parts);
    for (guint p = 0; p < run->by_process->len; p++) {
        const struct scripts *scripts = run->by_process->pdata[p];
        for (guint i = 0; scripts && i < scripts_all(scripts)->len; i++) {
            const char *other = ((const struct script *)scripts_all(scripts)->pdata[i])->file;
            if (g_str_has_suffix(other, ending) && strcmp(other, script) != 0) return true;
        }
    }
    return false;
}

GPtrArray *script_file_copies(const struct run_scripts *run, char **folders, const char *script,
                              const char *path) {
    GPtrArray *copies = g_ptr_array_new_with_free_func(g_free);
    size_t parts = 0;
    for (const char *at = path; *at; at++) parts += *at == '/';
    for (; folders && parts; parts--) {
        const char *ending = last_parts(path, parts);
        for (char **folder = folders; *folder; folder++) {
            g_autofree char *copy = g_build_filename(*folder, ending, NULL);
            if (g_file_test(copy, G_FILE_TEST_IS_REGULAR) &&
                (ending == path || !fits_another_script(run, script, parts)))
                g_ptr_array_add(copies, g_steal_pointer(&copy));
        }
    }
    return copies;
}
