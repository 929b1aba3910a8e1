/*
 * The hooks for exec and spawn. They note each new program, so that the report can tell an exec from an exit
 * and list the descendants that never joined the run. They also run in vfork children.
 */
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/executable.h"
#include "preload/hooks/musl/outer_call.h"
#include "preload/hooks/next.h"
#include "preload/process/environment.h"
#include "preload/process/isolated_call.h"
#include "preload/process/other_libc.h"
#include "preload/process/run_folder.h"
#include "preload/record/start.h"

#define SHELL "/bin/sh"

struct launch {
    const char *name;
    bool searches_path, is_hooked, is_recorded;
    char *const *environment;
    uint64_t ticks; /* 0 when not recording */
    int obstacle;   /* enum exec_obstacle, or -ENOENT */
    enum libc_kind libc;
};

static int find_obstacle(void *data) {
    struct launch *launch = data;
    struct run run;
    int error = launch->is_recorded ? run_folder_find(&run) : -ENOENT;
    if (!error) environment_follow_folder(run.folder);

    char path[PATH_MAX];
    if (!executable_find(launch->name, launch->searches_path ? environment_get(environ, "PATH") : "", path))
        return error == SYS_REFUSED ? OBSTACLE_SECCOMP : -ENOENT;
    struct executable program = executable_examine(path);
    launch->libc = program.libc;
    if (program.obstacle) return program.obstacle;
    if (!(launch->is_hooked ? environment_passes_run_on : environment_preloads_library)(launch->environment))
        return OBSTACLE_ENVIRONMENT;
    if (!other_libc_has_library(program.libc, path)) return OBSTACLE_LIBC;
    int fd = error ? error : sys_open(run_path(&run, RUN_CONTROL_FILE, path).data, O_RDWR);
    if (fd >= 0) sys_close(fd);
    return fd == SYS_REFUSED ? OBSTACLE_SECCOMP : fd < 0 ? OBSTACLE_NO_ACCESS : OBSTACLE_NONE;
}

static struct launch launch_examine(struct launch launch) {
    launch.is_recorded = recording();
    /* A process that is not recorded still passes the library on. */
    if (!address_is_readable((uint64_t)launch.name) ||
        (!launch.is_recorded && !environment_preloads_library(launch.environment)))
        return launch;
    launch.obstacle = isolated_call(find_obstacle, &launch);
    if (launch.is_recorded) launch.ticks = ticks_now();
    return launch;
}

static struct launch launch_begin(const char *name, bool searches_path, char *const *environment) {
    return launch_examine((struct launch){
        .name = name, .searches_path = searches_path, .is_hooked = true, .environment = environment});
}

static void note_launch(const struct launch *launch, enum metadata_kind kind, int pid) {
    if (!launch->ticks) return;
    /* What a paused or detaching process starts is not missed if it does not join. */
    bool is_left_out = is_paused() || process.run.control->attachment == ATTACHMENT_ENDED;
    if (is_left_out && launch->obstacle == OBSTACLE_ENVIRONMENT) return;
    record_metadata(&(struct metadata){
        .kind = kind,
        .ticks = kind == METADATA_EXEC ? launch->ticks : 0,
        .text = metadata_string(launch->name),
        .child = {(uint64_t)pid, process.identity.pid_namespace, launch->obstacle > 0 ? launch->obstacle : 0},
    });
}

static size_t room_for(char *const *environment) {
    return recording() || sys_gate ? environment_room_for_run(environment) : 0;
}

/* Runs `call`, which uses `environment`, with memtrack's variables put back and the library that suits
 * `launch`. */
#define WITH_RUN(environment, call)                                                           \
    ({                                                                                        \
        size_t entries = room_for(environment);                                               \
        char *room[entries + 1], preload[entries ? PATH_MAX : 1];                             \
        if (entries) (environment) = environment_with_run(environment, room, preload);        \
        bool swaps = other_libc_needs_swap(environment, launch.libc);                         \
        char *swapped[swaps ? environment_count(environment) + 1 : 1];                        \
        char entry[swaps ? other_libc_entry_bytes(environment) : 1];                          \
        if (swaps) (environment) = other_libc_swap(environment, launch.libc, swapped, entry); \
        call;                                                                                 \
    })

#define EXEC(name, searches_path, environment, call)                            \
    ({                                                                          \
        struct launch launch = launch_begin(name, searches_path, environment);  \
        note_launch(&launch, METADATA_EXEC, (int)process_current_pid());        \
        int result = (call);                                                    \
        note_launch(&launch, METADATA_EXEC_FAILED, (int)process_current_pid()); \
        result;                                                                 \
    })

EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
    return EXEC(path, false, environment, WITH_RUN(environment, NEXT(execve)(path, arguments, environment)));
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[]) {
    return EXEC(file, true, environment, WITH_RUN(environment, NEXT(execvpe)(file, arguments, environment)));
}

static const char *descriptor_path(int fd, char buffer[32]) {
    struct text path = text_over(buffer, 32);
    text_add(&path, "/proc/self/fd/");
    text_add_number(&path, (unsigned)fd, 10);
    return buffer;
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[]) {
    char path[32];
    return EXEC(descriptor_path(fd, path), false, environment,
                WITH_RUN(environment, NEXT(fexecve)(fd, arguments, environment)));
}

/* glibc has it from 2.34 on. A program that looks for it in an older one finds the hook. */
static int call_execveat(int fd, const char *path, char *const arguments[], char *const environment[],
                         int flags) {
    __typeof__(&call_execveat) next = next_function(HOOK_execveat);
    return next ? next(fd, path, arguments, environment, flags)
                : (int)NEXT(syscall)(SYS_execveat, fd, path, arguments, environment, flags);
}

EXPORT int execveat(int fd, const char *path, char *const arguments[], char *const environment[], int flags) {
    char own_path[32];
    const char *name = flags & AT_EMPTY_PATH ? descriptor_path(fd, own_path) : path;
    return EXEC(name, false, environment,
                WITH_RUN(environment, call_execveat(fd, path, arguments, environment, flags)));
}

/* These go on under their own names where they can, for the sake of another library that interposes them. */
EXPORT int execv(const char *path, char *const arguments[]) {
    char *const *environment = environ;
    return EXEC(path, false, environment,
                WITH_RUN(environment, entries || swaps ? NEXT(execve)(path, arguments, environment)
                                                       : NEXT(execv)(path, arguments)));
}

EXPORT int execvp(const char *file, char *const arguments[]) {
    char *const *environment = environ;
    return EXEC(file, true, environment,
                WITH_RUN(environment, entries || swaps ? NEXT(execvpe)(file, arguments, environment)
                                                       : NEXT(execvp)(file, arguments)));
}

static int exec_list(__typeof__(&execve) exec, const char *name, const char *first, va_list rest,
                     bool has_environment) {
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    for (const char *argument = first; argument; argument = va_arg(counting, const char *)) count++;
    va_end(counting);
    char *arguments[count];
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++) arguments[i] = va_arg(rest, char *);
    return exec(name, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, exec, has_environment)                            \
    EXPORT int name(const char *path, const char *first, ...) {           \
        va_list rest;                                                     \
        va_start(rest, first);                                            \
        int result = exec_list(exec, path, first, rest, has_environment); \
        va_end(rest);                                                     \
        return result;                                                    \
    }

EXEC_LIST(execl, execve, false)
EXEC_LIST(execlp, execvpe, false)
EXEC_LIST(execle, execve, true)

static int spawn(enum hook hook, pid_t *pid_out, const char *name, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) {
    __typeof__(&posix_spawn) next = next_function(hook);
    struct launch launch = launch_begin(name, hook == HOOK_posix_spawnp, environment);
    pid_t pid;
    int error = WITH_RUN(environment, next(&pid, name, actions, attributes, arguments, environment));
    if (error) return error;
    note_launch(&launch, METADATA_EXEC, pid);
    if (pid_out) *pid_out = pid;
    return 0;
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const arguments[],
                       char *const environment[]) {
    return spawn(HOOK_posix_spawn, pid, path, actions, attributes, arguments, environment);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const arguments[],
                        char *const environment[]) {
    return spawn(HOOK_posix_spawnp, pid, file, actions, attributes, arguments, environment);
}

/* libc starts the shell without any hook, and keeps its pid to itself. */
static void note_shell(void) {
    struct launch launch = launch_examine((struct launch){.name = SHELL, .environment = environ});
    if (launch.obstacle > 0) note_launch(&launch, METADATA_EXEC, 0);
    other_libc_swap_in_place(launch.libc);
}

EXPORT int system(const char *command) {
    note_shell();
    return NEXT(system)(command);
}

EXPORT FILE *popen(const char *command, const char *mode) {
    note_shell();
    return OUTER_CALL(NEXT(popen), command, mode);
}
