#include "runner/attach/keeper.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/error.h"
#include "base/processes.h"
#include "runner/attach/attached_run.h"
#include "runner/attach/outcome.h"
#include "runner/scan/inject.h"
#include "runner/scan/remote.h"
#include "symbolizer/symbolizer.h"

enum {
    BEAT_MS = 100,
    LOOK_AGAIN_US = 500,
    CALL_AGAIN_MS = 50,
    /* A thread that sleeps in a system call is the safest, so one that runs is taken only after this. */
    SLEEPER_PATIENCE_MS = 200,
    PATIENCE_MS = 5000,
};

static void beat(struct attached_run *run) { run->live.control->attacher_beat_ns = clock_ticks(false); }

static void add_variable(struct text *text, const char *name, const char *value) {
    text_add(text, name, "=", value);
    text_add_bytes(text, "", 1);
}

static bool fill_request(struct attach_request *request, const struct attach_target *target,
                         const struct attached_run *run, char **environment, GError **error) {
    struct text library = text_over(request->library, sizeof request->library),
                refusal = text_over(request->refusal_path, sizeof request->refusal_path),
                variables = text_over(request->variables, sizeof request->variables - 2);
    strcpy(request->entry, ATTACH_ENTRY);
    /* By its name alone, the loader finds the copy that it has. */
    text_add(&library, target->has_library ? "libmemtrack.so" : run->library);
    text_add(&refusal, run->inner, "/" ATTACH_REFUSAL_FILE);
    add_variable(&variables, RUN_VARIABLE, run->inner);
    add_variable(&variables, ATTACHED_VARIABLE, "1");
    if (!strpbrk(run->library, " :")) add_variable(&variables, "LD_PRELOAD", run->library);
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        const char *value = g_environ_getenv(environment, setting->variable);
        if (value && strcmp(setting->flag, "output") != 0) add_variable(&variables, setting->variable, value);
    }
    return !(library.cut || refusal.cut || variables.cut) ||
           fail(error, "the profile's path or the settings are too long. Choose a shorter folder with -o");
}

static bool load_library(const struct attach_target *target, struct attached_run *run,
                         const struct attach_request *request, GError **error) {
    g_autofree char *link = g_build_filename(run->live.folder, ATTACH_REFUSAL_FILE, NULL);
    bool has_called = false;
    for (uint64_t began = clock_ms(), next_call = 0, now; (now = clock_ms()) < began + PATIENCE_MS;
         g_usleep(LOOK_AGAIN_US)) {
        beat(run);
        if (run->live.control->attachment == ATTACHMENT_RECORDING) return true;
        g_autofree char *refusal = g_file_read_link(link, NULL);
        if (refusal) return fail(error, "it could not start the library: %s", refusal);
        if (now < next_call) continue;
        int problem =
            inject_load(target->pid, request, target->has_own_malloc || now < began + SLEEPER_PATIENCE_MS);
        if (problem && problem != -EAGAIN) return target_fail_to_trace(target->pid, problem, error);
        has_called |= !problem;
        next_call = now + (problem ? 2 : CALL_AGAIN_MS);
    }
    return fail(error, has_called ? "it did not start the library within 5 s. Try again"
                                  : "none of its threads came to a safe point within 5 s. Try again");
}

static void await_end(struct attached_run *run, int socket, const sigset_t *signals) {
    struct pollfd watched[] = {
        {socket, POLLIN, 0}, {run->collector, POLLIN, 0}, {signalfd(-1, signals, SFD_CLOEXEC), POLLIN, 0}};
    while (poll(watched, G_N_ELEMENTS(watched), BEAT_MS) <= 0) beat(run);
}

/* Returns whether it has detached, or gone. */
static bool try_detaching(const struct running_process *process, bool may_call) {
    uint32_t pid = proc_find(process->pid, process->pid_namespace);
    struct scan_desk desk;
    if (!pid || !remote_read(pid, process->desk, &desk, sizeof desk) || desk.identity != process->identity ||
        !desk.detach)
        return true;
    int problem = may_call ? inject_call(pid, desk.detach, 0) : 0;
    return problem && problem != -EAGAIN;
}

/* One that is left stops by itself, but keeps its hooks. */
static void detach_all(struct attached_run *run) {
    run->live.control->attachment = ATTACHMENT_ENDED;
    g_autoptr(GArray) running = symbolizer_running_processes(run->live.folder, NULL);
    for (uint64_t deadline = clock_ms() + PATIENCE_MS, round = 0;
         running && running->len && clock_ms() < deadline; round++, g_usleep(LOOK_AGAIN_US))
        for (guint i = running->len; i-- > 0;)
            if (try_detaching(&g_array_index(running, struct running_process, i), round % 8 == 0))
                g_array_remove_index_fast(running, i);
}

static void keep(uint32_t pid, char **environment, int socket, const sigset_t *signals) {
    g_autoptr(GError) error = NULL;
    struct attach_target target;
    struct attach_request request = {0};
    struct attached_run run;
    struct settings settings = settings_read(environment, NULL);
    if (!target_examine(pid, &target, &request, &error) ||
        !attached_run_start(&target, &settings, &run, &error))
        return outcome_tell_error(socket, error->message);
    bool is_attached = fill_request(&request, &target, &run, environment, &error) &&
                       load_library(&target, &run, &request, &error);
    if (is_attached) {
        outcome_tell_folder(socket, run.live.folder);
        await_end(&run, socket, signals);
    }
    detach_all(&run);
    attached_run_finish(&run, is_attached, is_attached ? &error : NULL);
    if (error)
        outcome_tell_error(socket, error->message);
    else
        outcome_tell_folder(socket, run.folder);
}

static _Noreturn void become_keeper(uint32_t pid, char **environment, int socket) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    setsid();
    socket = dup2(socket, STDERR_FILENO + 1);
    descriptors_close_from(socket + 1);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd <= STDERR_FILENO; fd++) dup2(nothing, fd);
    keep(pid, environment, socket, &signals);
    _exit(0);
}

static bool hear(struct keeper *keeper, GError **error) {
    if (!outcome_hear(keeper->socket, "the process that kept the attachment was killed", keeper->run_folder,
                      error))
        return false;
    keeper->run_id =
        g_str_has_prefix(keeper->run_folder, "/proc/") ? NULL : strrchr(keeper->run_folder, '/') + 1;
    return true;
}

bool keeper_start(uint32_t pid, char **environment, struct keeper *out, GError **error) {
    int sockets[2];
    fflush(NULL);
    pid_t child = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) ? -1 : fork();
    if (child < 0) return fail(error, "cannot start a process: %s", g_strerror(errno));
    if (!child) become_keeper(pid, environment, sockets[1]);
    close(sockets[1]);
    out->socket = sockets[0];
    if (hear(out, error)) return true;
    close(out->socket);
    g_prefix_error(error, "cannot attach to process %u, because ", pid);
    return false;
}

bool keeper_finish(struct keeper *keeper, GError **error) {
    shutdown(keeper->socket, SHUT_WR);
    bool is_complete = hear(keeper, error);
    close(keeper->socket);
    return is_complete;
}
