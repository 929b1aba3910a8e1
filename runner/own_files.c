#include "runner/own_files.h"

#include <stdlib.h>
#include <sys/auxv.h>

#include "base/error.h"

/* The path that started this program helps where the prefix's bin is a link to somewhere else. */
static char *find(const char *const *relative_paths) {
    g_autofree char *real = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *called = g_canonicalize_filename((const char *)getauxval(AT_EXECFN), NULL);
    const char *programs[] = {real ? real : called, called};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char *folder = g_path_get_dirname(programs[i]);
        for (const char *const *relative = relative_paths; *relative; relative++) {
            g_autofree char *path = g_canonicalize_filename(*relative, folder);
            if (g_file_test(path, G_FILE_TEST_EXISTS)) return g_steal_pointer(&path);
        }
    }
    return NULL;
}

static void append_folder(char ***environment, const char *variable, const char *folder) {
    const char *existing = g_environ_getenv(*environment, variable);
    g_autofree char *value =
        existing && *existing ? g_strconcat(existing, ":", folder, NULL) : g_strdup(folder);
    *environment = g_environ_setenv(*environment, variable, value, TRUE);
}

/* `make install` leaves a link in lib/memtrack, wherever LIBDIR is. */
char *own_files_library(GError **error) {
    char *found = find(
        (const char *const[]){LIBRARY_NAME, "../lib/memtrack/" LIBRARY_NAME, "../lib/" LIBRARY_NAME, NULL});
    if (!found)
        fail(error, "cannot find " LIBRARY_NAME " beside this program or in ../lib; install it again");
    return found;
}

static char *library_for_other_libc(const char *own, GError **error) {
    g_autofree char *folder = g_path_get_dirname(own);
    g_autofree char *library = g_build_filename(folder, MUSL_FOLDER LIBRARY_NAME, NULL);
    if (ON_MUSL)
        fail(
            error,
            "the program uses glibc, and this memtrack was built for musl; use one that was built for glibc");
    else if (!g_file_test(library, G_FILE_TEST_EXISTS))
        fail(error,
             "the program uses musl, and %s is missing; install musl-gcc (Debian's musl-tools), and build "
             "memtrack again",
             library);
    else
        return g_steal_pointer(&library);
    return NULL;
}

bool own_files_add_library(char ***environment, enum libc_kind libc, GError **error) {
    g_autofree char *found = own_files_library(error);
    if (!found) return false;
    g_autofree char *library = realpath(found, NULL);
    if (!library) return fail(error, "cannot find %s: %s", found, g_strerror(errno));
    if (libc != LIBC_UNKNOWN && libc != OWN_LIBC) {
        g_free(found);
        if (!(found = library_for_other_libc(library, error))) return false;
        g_free(library);
        library = g_strdup(found);
    }

    /* LD_PRELOAD cannot hold a space, but LD_LIBRARY_PATH can. The link's folder has no other library. */
    bool by_name = strpbrk(library, " :");
    if (by_name) {
        g_autofree char *folder = g_path_get_dirname(found);
        if (strpbrk(folder, ":;"))
            return fail(error, "the loader cannot take the path %s; move memtrack to a simpler one", folder);
        append_folder(environment, "LD_LIBRARY_PATH", folder);
    }

    g_autoptr(GString) preload = g_string_new(by_name ? LIBRARY_NAME : library);
    const char *existing = g_environ_getenv(*environment, "LD_PRELOAD");
    g_auto(GStrv) others = g_strsplit_set(existing ? existing : "", " :", -1);
    for (char **other = others; *other; other++)
        if (**other && !g_str_has_suffix(*other, LIBRARY_NAME))
            g_string_append_printf(preload, ":%s", *other);
    *environment = g_environ_setenv(*environment, "LD_PRELOAD", preload->str, TRUE);
    return true;
}

void own_files_add_helpers(char ***environment) {
    static const char *const variables[][2] = {{"PYTHONPATH", "python"}, {"NODE_PATH", "node"}};
    g_autofree char *data = find((const char *const[]){"share/memtrack", "../share/memtrack", NULL});
    for (size_t i = 0; data && i < G_N_ELEMENTS(variables); i++) {
        g_autofree char *folder = g_build_filename(data, variables[i][1], NULL);
        append_folder(environment, variables[i][0], folder);
    }
}
