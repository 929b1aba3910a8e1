/* `memtrack attach`: records a process that is already running, and reports on it. */
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/error.h"
#include "common/units.h"
#include "runner/attach/keeper.h"
#include "runner/commands.h"
#include "runner/recording.h"
#include "runner/setting_flags.h"
#include "runner/snapshot.h"
#include "symbolizer/symbolizer.h"

/* Returns whether the program still runs. */
static bool await_end(const struct keeper *keeper, uint64_t duration_ns, const sigset_t *signals) {
    struct pollfd watched[] = {{keeper->socket, POLLIN, 0}, {signalfd(-1, signals, SFD_CLOEXEC), POLLIN, 0}};
    struct timespec duration = {(time_t)(duration_ns / NS_PER_SECOND), (long)(duration_ns % NS_PER_SECOND)};
    ppoll(watched, G_N_ELEMENTS(watched), duration_ns ? &duration : NULL, NULL);
    while (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0) {
    }
    close(watched[1].fd);
    return !watched[0].revents;
}

static bool attach(uint32_t pid, char **environment, uint64_t duration_ns, bool with_report, GError **error) {
    sigset_t signals, before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, &before);
    struct keeper keeper;
    if (!recording_check_settings(environment, error) || !keeper_start(pid, environment, &keeper, error))
        return false;
    say("recording process %u%s", pid, duration_ns ? "" : ", until Ctrl-C");
    bool still_runs = await_end(&keeper, duration_ns, &signals);
    sigprocmask(SIG_SETMASK, &before, NULL);
    g_autoptr(GError) unscanned = NULL;
    if (still_runs && settings_read(environment, NULL).retainers &&
        !snapshot_run(keeper.run_folder, 0, &unscanned))
        say("%s", unscanned->message);
    if (!keeper_finish(&keeper, error)) return false;

    g_autofree char *runs = g_path_get_dirname(keeper.run_folder), *folder = g_path_get_dirname(runs);

    return !with_report || symbolizer_report(folder, keeper.run_id, 0, stdout, error);
}

int command_attach(char **arguments) {
    struct setting_flags flags = {0};
    g_autofree char *duration = NULL;
    gboolean no_report = FALSE;
    const GOptionEntry entries[] = {{"duration", 0, 0, G_OPTION_ARG_FILENAME, &duration,
                                     "Stop after this time (default: at Ctrl-C)", "TIME"},
                                    {"no-report", 0, 0, G_OPTION_ARG_NONE, &no_report, "Only record", NULL},
                                    {0}};
    g_autoptr(GOptionContext) context = g_option_context_new("PID");
    g_option_context_set_summary(
        context, "Records a process that is already running, lets it go, and prints a summary.");
    g_option_context_set_description(context,
                                     "Examples:\n"
                                     "  memtrack attach 1234\n"
                                     "  memtrack attach 1234 --duration 30s --sample 512k -o /tmp/service\n");
    g_option_context_add_main_entries(context, entries, NULL);
    setting_flags_add(&flags, context, TRUE);
    g_auto(GStrv) words = parse_command_line(context, arguments);
    g_auto(GStrv) environment = setting_flags_environment(&flags);
    setting_flags_deinit(&flags);
    if (!words) return EXIT_ERROR;

    g_autoptr(GError) error = NULL;
    guint64 pid = 0;
    uint64_t duration_ns = 0;
    if (g_strv_length(words) != 1 || !g_ascii_string_to_unsigned(words[0], 10, 1, INT32_MAX, &pid, NULL))
        fail(&error, "give one process id, as in `memtrack attach 1234`");
    else if (duration && (!parse_duration(duration, &duration_ns) || !duration_ns))
        fail(&error, "--duration %s is not a time such as 30s or 5min", duration);
    else if (attach((uint32_t)pid, environment, duration_ns, !no_report, &error))
        return 0;
    say("%s", error->message);
    return EXIT_ERROR;
}
