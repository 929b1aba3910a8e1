#include "runner/recording.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "common/executable.h"
#include "runner/collector/collector.h"
#include "symbolizer/base/error.h"

#define LIBRARY_NAME "libmemtrack.so"

char *find_own_file(const char *const *relative_paths) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : ".");
    for (; *relative_paths; relative_paths++) {
        g_autofree char *path = g_canonicalize_filename(*relative_paths, folder);
        if (g_file_test(path, G_FILE_TEST_EXISTS)) return g_steal_pointer(&path);
    }
    return NULL;
}

/* Ours comes first, so that it sees the calls that go on to another allocator. */
static bool add_preload(char ***environment, GError **error) {
    g_autofree char *library =
        find_own_file((const char *const[]){LIBRARY_NAME, "../lib/" LIBRARY_NAME, NULL});
    if (!library)
        return fail(error, "cannot find " LIBRARY_NAME " beside this program or in ../lib; run make");
    if (strpbrk(library, " :"))
        return fail(error, "LD_PRELOAD cannot hold a path with a space or a colon; move memtrack out of %s",
                    library);
    g_autoptr(GString) preload = g_string_new(library);
    const char *existing = g_environ_getenv(*environment, "LD_PRELOAD");
    g_auto(GStrv) others = g_strsplit_set(existing ? existing : "", " :", -1);
    for (char **other = others; *other; other++)
        if (**other && !g_str_has_suffix(*other, LIBRARY_NAME))
            g_string_append_printf(preload, ":%s", *other);
    *environment = g_environ_setenv(*environment, "LD_PRELOAD", preload->str, TRUE);
    return true;
}

/* They come last, so that a module of the user's own wins. */
static void add_bindings(char ***environment) {
    static const char *const variables[][2] = {{"PYTHONPATH", "python"}, {"NODE_PATH", "node"}};
    g_autofree char *folder =
        find_own_file((const char *const[]){"share/memtrack", "../share/memtrack", NULL});
    for (size_t i = 0; folder && i < G_N_ELEMENTS(variables); i++) {
        const char *existing = g_environ_getenv(*environment, variables[i][0]);
        g_autofree char *value = g_strconcat(existing ? existing : "", existing && *existing ? ":" : "",
                                             folder, "/", variables[i][1], NULL);
        *environment = g_environ_setenv(*environment, variables[i][0], value, TRUE);
    }
}

static bool check_settings(char **environment, GError **error) {
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        const char *value = g_environ_getenv(environment, setting->variable);
        if (value && *value && !setting->parse(value, &(struct settings){0}))
            return fail(error, "--%s (%s): %s is not %s", setting->flag, setting->variable, value,
                        setting->expected);
    }
    return true;
}

static bool find_program(const struct recording_request *request, char path[PATH_MAX], GError **error) {
    const char *name = request->command[0];
    g_autofree char *absolute = strchr(name, '/') && name[0] != '/' ? NULL : g_strdup(name);
    if (!absolute) {
        g_autofree char *base = g_canonicalize_filename(request->directory ? request->directory : ".", NULL);
        absolute = g_build_filename(base, name, NULL);
    }
    if (!executable_find(absolute, g_environ_getenv(request->environment, "PATH"), path)) {
        bool exists = strchr(name, '/') && g_file_test(absolute, G_FILE_TEST_EXISTS);
        fail(error, "%s: %s", name, exists ? "not an executable file" : "command not found");
        (*error)->code = exists ? STATUS_NOT_EXECUTABLE : STATUS_NOT_FOUND;
        return false;
    }
    enum exec_obstacle obstacle = executable_obstacle(path);
    return !obstacle ||
           fail(error, "%s cannot be recorded, because %s", name, exec_obstacle_reason(obstacle));
}

static _Noreturn void become_command(const struct recording_request *request, char **environment) {
    if (request->prepare_child) request->prepare_child(request->context);
    environ = environment;
    if (!request->directory || !chdir(request->directory)) execvp(request->command[0], request->command);
    int cause = errno;
    say("cannot run %s: %s", request->command[0], g_strerror(cause));
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE);
}

/* It may outlive this process, so it must not hold a terminal or a pipe open. */
static _Noreturn void become_collector(const struct recording *recording) {
    setsid();
    closefrom(0);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (open("/dev/null", O_RDWR) != fd) _exit(EXIT_ERROR);
    _exit(collect(recording->run_folder, (uint32_t)recording->command, NULL) ? 0 : EXIT_ERROR);
}

bool recording_start(const struct recording_request *request, struct recording *out, GError **error) {
    char path[PATH_MAX];
    g_auto(GStrv) environment = g_strdupv(request->environment);
    if (!check_settings(environment, error) || !find_program(request, path, error) ||
        !add_preload(&environment, error))
        return false;
    add_bindings(&environment);
    struct settings settings = settings_read(environment, NULL);
    struct run run;
    int problem = run_create(&settings, &run);
    if (problem)
        return fail(error, "cannot record into %s: %s", settings_output(&settings), g_strerror(-problem));
    munmap(run.control, sizeof *run.control);
    environment = g_environ_setenv(environment, RUN_VARIABLE, run.folder, TRUE);
    g_strlcpy(out->run_folder, run.folder, sizeof out->run_folder);

    fflush(NULL);
    if ((out->command = fork()) < 0)
        return fail(error, "cannot start %s: %s", request->command[0], g_strerror(errno));
    if (!out->command) become_command(request, environment);
    out->collector = fork();
    if (!out->collector) become_collector(out);
    out->collector = MAX(out->collector, 0);
    return true;
}
