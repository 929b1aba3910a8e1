/* `memtrack run`: records a command, reports on it, and ends as the command did. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "runner/commands.h"
#include "runner/recording.h"
#include "runner/setting_flags.h"
#include "symbolizer/symbolizer.h"

struct signal_state {
    sigset_t mask;
    struct sigaction on_child;
};

static void restore_signals(void *data) {
    const struct signal_state *original = data;
    sigaction(SIGCHLD, &original->on_child, NULL);
    sigprocmask(SIG_SETMASK, &original->mask, NULL);
}

/* Job control stops this process together with the command, so those signals are left alone. */
static sigset_t forwarded_signals(void) {
    static const int kept[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) sigdelset(&signals, kept[i]);
    return signals;
}

static int await_command(pid_t command, const sigset_t *signals) {
    while (true) {
        /* As pid 1 of a container, this process is also given every orphan. */
        int status;
        for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
            if (child == command) return status;
        siginfo_t signal;
        if (sigwaitinfo(signals, &signal) < 0 || signal.si_signo == SIGCHLD) continue;
        /* The terminal signals the whole foreground group, except that a hang-up goes to the session's
         * leader. */
        bool command_has_it = signal.si_code == SI_KERNEL && getpgid(command) == getpgrp() &&
                              !(signal.si_signo == SIGHUP && getsid(0) == getpid());
        if (!command_has_it && signal.si_pid != command) kill(command, signal.si_signo);
    }
}

/* The command's stdout stays its own. */
static void report(const char *run_folder) {
    g_autofree char *runs = g_path_get_dirname(run_folder), *folder = g_path_get_dirname(runs);
    g_autofree char *id = g_path_get_basename(run_folder);
    g_autoptr(GError) error = NULL;
    if (!symbolizer_report(folder, id, 0, stderr, &error)) say("%s", error->message);
}

static int end_as(int status) {
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, WTERMSIG(status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}

static int record_and_report(char **command, char **environment, bool with_report) {
    struct signal_state original;
    sigset_t signals = forwarded_signals();
    sigprocmask(SIG_BLOCK, &signals, &original.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original.on_child);

    g_autoptr(GError) error = NULL;
    struct recording recording;
    if (!recording_start(
            &(struct recording_request){command, environment, NULL, restore_signals, &original, CENSUS_OFF},
            &recording, &error)) {
        say("%s", error->message);
        return error->code ? error->code : EXIT_ERROR;
    }
    int run = open(recording.run_folder, O_PATH | O_CLOEXEC);
    int status = await_command(recording.command, &signals);
    /* What was meant for the command must not cost its report, nor may a closed stderr change the status. */
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0) {
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_SETMASK, &original.mask, NULL);
    /* The folder may have been renamed meanwhile. */
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", run), *moved = realpath(link, NULL);
    if (moved) g_strlcpy(recording.run_folder, moved, sizeof recording.run_folder);

    /* A container can end with this process, and take the collector along. The report waits for it too. */
    if (with_report)
        report(recording.run_folder);
    else
        symbolizer_await_collector(recording.run_folder);
    return end_as(status);
}

int command_run(char **arguments) {
    struct setting_flags flags = {0};
    gboolean no_report = FALSE;
    const GOptionEntry entries[] = {{"no-report", 0, 0, G_OPTION_ARG_NONE, &no_report, "Only record", NULL},
                                    {0}};
    g_autoptr(GOptionContext) context = g_option_context_new("-- COMMAND...");
    g_option_context_set_summary(
        context, "Records a command and its descendants, prints a summary on stderr, and exits as it did.");
    g_option_context_set_description(context,
                                     "Examples:\n"
                                     "  memtrack run -- node app.js\n"
                                     "  memtrack run -o /tmp/job --sample 512k -- python job.py\n");
    g_option_context_set_strict_posix(context, TRUE);
    setting_flags_add(&flags, context, TRUE);
    g_option_context_add_main_entries(context, entries, NULL);

    g_auto(GStrv) command = parse_command_line(context, arguments);
    g_auto(GStrv) environment = setting_flags_environment(&flags);
    setting_flags_deinit(&flags);
    if (command && !command[0]) say("give a command, as in `memtrack run -- node app.js`");
    return command && command[0] ? record_and_report(command, environment, !no_report) : EXIT_ERROR;
}
