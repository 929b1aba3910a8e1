#include "runner/attach/attached_run.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/error.h"
#include "base/files.h"
#include "runner/attach/outcome.h"
#include "runner/attach/staging.h"
#include "runner/collector/collector.h"
#include "runner/own_files.h"

/* After the collector's outcome, each side only needs to wake the other. */
static void wake(int socket) { send(socket, "!", 1, MSG_NOSIGNAL); }

static void prepare(struct run_control *control) {
    control->attachment = ATTACHMENT_ASKED;
    control->attacher_beat_ns = clock_ticks(false);
}

/* The process that collects can end abruptly, so another waits for it. */
static void collect_and_wait(const char *folder, int socket) {
    pid_t collector = fork();
    if (!collector) {
        close(socket);
        _exit(collect(folder, 0, NULL) ? 0 : EXIT_ERROR);
    }
    if (collector > 0)
        outcome_tell_folder(socket, folder);
    else
        outcome_tell_error(socket, "its collector cannot be started");
    waitpid(collector, NULL, 0);
    wake(socket);
}

static bool collect_staged(const struct attach_target *target, struct settings settings, const char *library,
                           int socket, GError **error) {
    int file = open(library, O_RDONLY | O_CLOEXEC);
    if (file < 0) return fail(error, "%s cannot be read: %s", library, g_strerror(errno));
    g_autofree char *folder = staging_enter(target, error) ? staging_create(file, error) : NULL;
    if (!folder) return false;
    settings.output = folder;
    struct run run;
    int problem = run_create(&settings, &run);
    if (!problem) {
        prepare(run.control);
        collect_and_wait(run.folder, socket);
        /* If it was not copied, it stays for whoever looks. */
        if (recv(socket, &(char){0}, 1, 0) <= 0) return true;
    }
    folder_remove(folder);
    return !problem || fail(error, "%s cannot be written: %s", folder, g_strerror(-problem));
}

static bool start_collector(const struct attach_target *target, const struct settings *settings,
                            struct attached_run *run, GError **error) {
    int sockets[2];
    pid_t child = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) ? -1 : fork();
    if (child < 0) return fail(error, "its collector cannot be started: %s", g_strerror(errno));
    if (!child) {
        int socket = dup2(sockets[1], STDERR_FILENO + 1);
        descriptors_close_from(socket + 1);
        if (!run->is_staged)
            collect_and_wait(run->folder, socket);
        else if (!collect_staged(target, *settings, run->library, socket, error))
            outcome_tell_error(socket, (*error)->message);
        _exit(0);
    }
    close(sockets[1]);
    run->collector = sockets[0];
    return outcome_hear(run->collector, "its collector has ended", run->inner, error);
}

/* The folder is held open, so it is still found once the target has gone. */
static bool open_staged(uint32_t pid, struct attached_run *run, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/%u/root%s", pid, run->inner);
    g_autofree char *library = g_canonicalize_filename("../../" STAGED_LIBRARY, run->inner);
    g_strlcpy(run->library, library, sizeof run->library);
    run->live_fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    g_autofree char *held = g_strdup_printf("/proc/%d/fd/%d", getpid(), run->live_fd);
    int problem = run_open(held, &run->live);
    return !problem || fail(error, "%s cannot be opened: %s", path, g_strerror(-problem));
}

bool attached_run_start(const struct attach_target *target, const struct settings *settings,
                        struct attached_run *out, GError **error) {
    *out = (struct attached_run){.is_staged = target->is_apart, .owner = target->uid};
    if (out->is_staged && settings->max_size)
        return fail(error, "--max-size does not work across users or containers. Use --duration");
    g_autofree char *library = own_files_library(error);
    if (!library) return false;
    g_strlcpy(out->library, library, sizeof out->library);
    int problem = run_create(settings, &out->live);
    if (problem)
        return fail(error, "%s cannot be written: %s", settings_output(settings), g_strerror(-problem));
    g_strlcpy(out->folder, out->live.folder, sizeof out->folder);
    prepare(out->live.control);
    if (start_collector(target, settings, out, error) &&
        (!out->is_staged || open_staged(target->pid, out, error)))
        return true;
    folder_remove(out->folder);
    return false;
}

bool attached_run_finish(struct attached_run *run, bool keeps, GError **error) {
    run->live.control->is_detached = true;
    sys_signal(&run->live.control->doorbell);
    recv(run->collector, &(char){0}, 1, 0);
    if (!keeps) folder_remove(run->folder);
    if (!run->is_staged) return true;
    if (keeps && !staging_copy_out(run->live_fd, run->owner, run->folder, error)) {
        g_autofree char *cause = g_strdup((*error)->message);
        g_clear_error(error);
        return fail(error, "%s. The recording is still in the process's %s", cause, run->inner);
    }
    /* It then removes the staged folder. */
    wake(run->collector);
    recv(run->collector, &(char){0}, 1, 0);
    return true;
}
