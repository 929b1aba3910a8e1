#include "runner/bench/round.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/figures.h"
#include "base/files.h"
#include "runner/bench/codspeed.h"
#include "runner/bench/shell.h"
#include "runner/recording.h"
#include "runner/results/summarise.h"

enum { REGIONS_MAX = 500, STATUS_OF_SIGPIPE = 128 + SIGPIPE };

#define QUERY_PERSONA 0xffffffff

static int interruption;

int round_interruption(void) { return interruption; }

bool round_can_fix_addresses(void) {
    int persona = personality(QUERY_PERSONA);
    bool allowed = persona >= 0 && personality((unsigned)persona | ADDR_NO_RANDOMIZE) >= 0;
    if (allowed) personality((unsigned)persona);
    return allowed;
}

/* In a group of its own, so that all of it can be ended. Its output must not mix with results on stdout. */
static void prepare_child(void *original_mask) {
    setpgid(0, 0);
    personality(personality(QUERY_PERSONA) | ADDR_NO_RANDOMIZE);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing >= 0) dup2(nothing, STDIN_FILENO);
    sigprocmask(SIG_SETMASK, original_mask, NULL);
}

static bool has_ended(pid_t child, siginfo_t *end) {
    end->si_pid = 0;
    return !child || waitid(P_PID, (id_t)child, end, WEXITED | WNOHANG | WNOWAIT) || end->si_pid;
}

/* The collector ends with the command's last descendant. Neither is reaped early, so their pids stay theirs.
 */
static bool await_tree(const struct recording *recording, int signals, struct codspeed *server,
                       uint64_t timeout_ns, GError **error) {
    uint64_t deadline = clock_ticks(false) + timeout_ns;
    siginfo_t end = {0}, collector_end = {0};
    bool ended = false, timed_out = false;
    while (!interruption && !timed_out) {
        ended = has_ended(recording->command, &end);
        if (ended && (end.si_status || has_ended(recording->collector, &collector_end))) break;
        uint64_t now = clock_ticks(false);
        struct pollfd waits[] = {{signals, POLLIN, 0}, {server ? codspeed_fd(server) : -1, POLLIN, 0}};
        timed_out = now >= deadline ||
                    !poll(waits, G_N_ELEMENTS(waits), (int)MIN((deadline - now) / NS_PER_MS + 1, INT_MAX));
        struct signalfd_siginfo signal;
        if (waits[0].revents && read(signals, &signal, sizeof signal) > 0 && signal.ssi_signo != SIGCHLD)
            interruption = (int)signal.ssi_signo;
        if (waits[1].revents) codspeed_serve(server, recording->control);
    }
    kill(-recording->command, SIGKILL);
    kill(recording->command, SIGKILL);
    waitpid(recording->command, NULL, 0);
    if (recording->collector) {
        kill(recording->collector, SIGKILL);
        waitpid(recording->collector, NULL, 0);
    }
    if (interruption) return fail(error, "it was interrupted");
    if (timed_out)
        return fail(error, "%s timed out after %s", ended ? "a process that it left running" : "it",
                    display_duration(timeout_ns).text);
    if (end.si_code != CLD_EXITED)
        return fail(error, "it was killed by signal %d (%s)", end.si_status, g_strsignal(end.si_status));
    if (end.si_status == STATUS_OF_SIGPIPE)
        return fail(error,
                    "it exited with status %d, as a shell does when a command writes to a pipe that the next "
                    "has closed",
                    end.si_status);
    return !end.si_status || fail(error, "it exited with status %d", end.si_status);
}

static bool record(const struct target *target, char **environment, enum summary_kind kind,
                   struct codspeed *server, struct recording *recording, GError **error) {
    static const int awaited[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
    sigset_t signals, original;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(awaited); i++) sigaddset(&signals, awaited[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &original);
    int fd = signalfd(-1, &signals, SFD_CLOEXEC);
    enum census_state census = kind != SUMMARY_OF_CENSUS             ? CENSUS_OFF
                               : target->harness == HARNESS_CODSPEED ? CENSUS_IDLE
                                                                     : CENSUS_ON;
    struct recording_request request = {target->command, environment, target->directory,
                                        prepare_child,   &original,   census};
    bool done = recording_start(&request, recording, error) &&
                await_tree(recording, fd, server, target->timeout_ns, error);
    if (recording->control) munmap(recording->control, sizeof *recording->control);
    close(fd);
    sigprocmask(SIG_SETMASK, &original, NULL);
    return done;
}

/* A command that cannot be recorded is an error, also with a shell around it. */
static bool check_more_than_shell(const struct target *target, const struct recorded_run *run,
                                  GError **error) {
    enum exec_obstacle obstacle;
    const char *path = shell_is_added(target->command) ? recorded_run_missed_program(run, &obstacle) : NULL;
    return !path || fail(error, "%s cannot be recorded, because %s", path, exec_obstacle_reason(obstacle));
}

static bool check_whole(const struct target *target, const struct recorded_run *run, GError **error) {
    if (target->harness != HARNESS_CODSPEED) return check_more_than_shell(target, run, error);
    const char *advice = codspeed_advice(target->command, run);
    return fail(error, "it reported no benchmark. %s", advice ? advice : "Is CodSpeed's plugin set up?");
}

static struct benchmark *measure_whole(const struct target *target, struct recorded_run *run,
                                       enum summary_kind kind, GPtrArray *warnings) {
    struct benchmark *benchmark = benchmark_from_run(target->name, run, NULL, kind, warnings);
    if (shell_is_bash(target->command))
        benchmark_add_condition(benchmark, "counted with the bash that ran it");
    const char *advice = target->harness == HARNESS_DETECT ? codspeed_advice(target->command, run) : NULL;
    if (!advice) return benchmark;
    g_autofree char *sentence = g_strdup_printf(
        "%s reported no benchmark, so it is measured whole, with as many iterations as the machine's speed "
        "allowed. %s",
        target->name, advice);
    warn(warnings, "%s", sentence);
    warn(benchmark->warnings, "%s", sentence);
    return benchmark;
}

static bool measure(const struct target *target, const char *folder, const char *run_folder,
                    const GArray *turns, enum summary_kind kind, GPtrArray *results, GPtrArray *warnings,
                    GError **error) {
    bool is_suite = turns && turns->len;
    g_autoptr(RecordedRun) run = recorded_run_open(folder, run_folder, error);
    if (!run || !(is_suite ? recorded_run_set_regions(run, turns, error) : check_whole(target, run, error)))
        return false;
    if (!is_suite) g_ptr_array_add(results, measure_whole(target, run, kind, warnings));
    g_autoptr(GPtrArray) regions = recorded_run_region_names(run);
    if (!is_suite && regions->len > REGIONS_MAX) {
        warn(warnings, "%s: only the first %d of its %u regions are measured.", target->name, REGIONS_MAX,
             regions->len);
        g_ptr_array_set_size(regions, REGIONS_MAX);
    }
    for (guint i = 0; i < regions->len; i++) {
        g_autofree char *name =
            is_suite ? g_strdup(regions->pdata[i]) : g_strconcat(target->name, "::", regions->pdata[i], NULL);
        g_ptr_array_add(results, benchmark_from_run(name, run, regions->pdata[i], kind, warnings));
    }
    return true;
}

static bool run_in(const char *scratch, const struct target *target, char **settings, enum summary_kind kind,
                   GPtrArray *results, GPtrArray *warnings, GError **error) {
    if (!g_file_test(target->directory, G_FILE_TEST_IS_DIR))
        return fail(error, "its working directory %s does not exist", target->directory);
    bool serves = target->harness == HARNESS_CODSPEED ||
                  (target->harness == HARNESS_DETECT && codspeed_detect(target->command, target->directory));
    struct codspeed *server = serves ? codspeed_new(error) : NULL;
    if (serves && !server) return false;
    g_autofree char *folder = g_build_filename(scratch, "profile", NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_strdupv(settings), "MEMTRACK_OUTPUT", folder, TRUE);
    environment = g_environ_setenv(environment, "PWD", target->directory, TRUE);
    if (server) environment = codspeed_environment(environment, scratch);

    struct recording recording = {0};
    bool done = record(target, environment, kind, server, &recording, error);
    if (!done) codspeed_explain_failure(server, error);
    g_autoptr(GArray) turns = done && serves ? codspeed_turns(server, error) : NULL;
    /* Another suite can have the FIFOs while this one is analysed. */
    codspeed_free(server);
    return done && (turns || !serves) &&
           measure(target, folder, recording.run_folder, turns, kind, results, warnings, error);
}

GPtrArray *round_run(const struct target *target, char **environment, enum summary_kind kind,
                     GPtrArray *warnings) {
    GPtrArray *results = results_new();
    g_autoptr(GError) error = NULL;
    g_autofree char *scratch = g_dir_make_tmp("memtrack-XXXXXX", &error);
    if (!scratch || !run_in(scratch, target, environment, kind, results, warnings, &error)) {
        struct benchmark *failed = benchmark_new(target->name);
        failed->error = g_strdup(error->message);
        g_ptr_array_add(results, failed);
    }
    if (scratch) folder_remove(scratch);
    return results;
}
