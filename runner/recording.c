#include "runner/recording.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/error.h"
#include "common/executable.h"
#include "common/ring_file.h"
#include "runner/collector/collector.h"
#include "runner/own_files.h"

bool recording_check_settings(char **environment, GError **error) {
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        const char *value = g_environ_getenv(environment, setting->variable);
        if (value && *value && !setting->parse(value, &(struct settings){0}))
            return fail(error, "--%s (%s): %s is not %s", setting->flag, setting->variable, value,
                        setting->expected);
    }
    return true;
}

static bool find_program(const struct recording_request *request, enum libc_kind *libc, GError **error) {
    char path[PATH_MAX];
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
    struct executable program = executable_examine(path);
    *libc = program.libc;
    return !program.obstacle ||
           fail(error, "%s cannot be recorded, because %s", name, exec_obstacle_reason(program.obstacle));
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
    descriptors_close_from(0);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (open("/dev/null", O_RDWR) != fd) _exit(EXIT_ERROR);
    _exit(collect(recording->run_folder, (uint32_t)recording->command, NULL) ? 0 : EXIT_ERROR);
}

bool recording_start(const struct recording_request *request, struct recording *out, GError **error) {
    enum libc_kind libc;
    g_auto(GStrv) environment = g_strdupv(request->environment);
    if (!recording_check_settings(environment, error) || !find_program(request, &libc, error) ||
        !own_files_add_library(&environment, libc, error))
        return false;
    own_files_add_helpers(&environment);
    struct settings settings = settings_read(environment, NULL);
    struct run run;
    int problem = run_create(&settings, &run);
    if (problem)
        return fail(error, "cannot record into %s: %s", settings_output(&settings), g_strerror(-problem));
    /* Until the collector names itself. It is a child of this process. */
    run.control->scan.tracer_namespace = pid_namespace_id();
    run.control->scan.tracer_pid = (uint32_t)getpid();
    out->control = request->census ? run.control : NULL;
    if (out->control)
        out->control->census = request->census;
    else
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
