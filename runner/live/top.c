/* `memtrack top`: a live view of a profile, or of a process that it attaches to. */
#include <locale.h>
#include <unistd.h>

#include "base/error.h"
#include "runner/attach/keeper.h"
#include "runner/commands.h"
#include "runner/live/terminal_entry.h"
#include "runner/live/top_screen.h"
#include "runner/live/top_text.h"
#include "runner/recording.h"
#include "runner/setting_flags.h"

enum { PLAIN_COLUMNS = 80, PLAIN_ROWS = 20, LOOK_AGAIN_US = 100000 };

struct top_options {
    int pid, count;
    char *run, *thread, *sort;
};

static volatile sig_atomic_t is_interrupted;

static void on_signal(int number) { is_interrupted = number; }

static void print_glance(struct glance *glance, bool by_growth) {
    rates_sort(glance, by_growth);
    g_auto(GStrv) head = top_head(glance, PLAIN_COLUMNS, by_growth);
    for (char **line = head; *line; line++) puts(*line);
    for (guint i = 0; i < MIN(glance->sites->len, PLAIN_ROWS); i++) {
        g_autofree char *row = top_row(&g_array_index(glance->sites, struct glance_site, i));
        puts(row);
    }
    putchar('\n');
}

static bool print_glances(struct feed *feed, bool by_growth, int count, GError **error) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&feed->lock);
    for (guint seen = 0; !is_interrupted;) {
        g_cond_wait_until(&feed->changed, &feed->lock, g_get_monotonic_time() + LOOK_AGAIN_US);
        if (feed->serial == seen) continue;
        seen = feed->serial;
        if (feed->problem) return fail(error, "%s", feed->problem);
        print_glance(feed->glance, by_growth);
        if (fflush(stdout) || !feed->glance->is_running || !--count) break;
    }
    return true;
}

static bool show(const char *folder, const char *run_id, const struct top_options *options, GError **error) {
    struct live_view *view = live_view_new(folder, run_id, error);
    if (!view) return false;
    bool has_screen = isatty(STDOUT_FILENO) && isatty(STDIN_FILENO) && !options->count;
    if (has_screen) terminal_entry_find();
    struct feed feed;
    feed_start(&feed, view, (uint32_t)options->pid, options->thread);
    bool by_growth = !g_strcmp0(options->sort, "growth");
    bool is_done = has_screen ? top_screen_run(&feed, by_growth, &is_interrupted) ||
                                    fail(error, "this terminal is not known; set TERM, or give --count")
                              : print_glances(&feed, by_growth, options->count, error);
    feed_stop(&feed);
    live_view_free(view);
    return is_done;
}

static bool attach_and_show(uint32_t pid, char **environment, const struct top_options *options,
                            GError **error) {
    struct keeper keeper;
    if (!recording_check_settings(environment, error) || !keeper_start(pid, environment, &keeper, error))
        return false;
    g_autofree char *folder = g_build_filename(keeper.run_folder, "../..", NULL);
    bool is_shown = show(folder, keeper.run_id, options, error);
    if (!keeper_finish(&keeper, is_shown ? error : NULL) || !is_shown) return false;
    say("the recording is in %s", keeper.run_folder);
    return true;
}

static bool top(char **words, char **environment, const struct top_options *options, GError **error) {
    if (g_strv_length(words) != 1)
        return fail(error, "give a profile folder or a process id, as in `memtrack top profile/`");
    if (options->sort && !g_strv_contains((const char *const[]){"size", "growth", NULL}, options->sort))
        return fail(error, "--sort %s is not size or growth", options->sort);
    if (options->pid < 0 || options->count < 0) return fail(error, "--pid and --count cannot be negative");
    setlocale(LC_CTYPE, "");
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    guint64 pid;
    return g_ascii_string_to_unsigned(words[0], 10, 1, INT32_MAX, &pid, NULL)
               ? attach_and_show((uint32_t)pid, environment, options, error)
               : show(words[0], options->run, options, error);
}

int command_top(char **arguments) {
    struct top_options options = {0};
    struct setting_flags flags = {0};
    const GOptionEntry entries[] = {
        {"sort", 0, 0, G_OPTION_ARG_FILENAME, &options.sort, "The order of the sites (default: size)",
         "size|growth"},
        {"pid", 0, 0, G_OPTION_ARG_INT, &options.pid, "Only this process", "PID"},
        {"thread", 0, 0, G_OPTION_ARG_FILENAME, &options.thread, "Only what this thread allocated",
         "TID|NAME"},
        {"run", 0, 0, G_OPTION_ARG_FILENAME, &options.run, "Which run to show (default: the newest)", "ID"},
        {"count", 0, 0, G_OPTION_ARG_INT, &options.count, "Print so many plain snapshots, and end", "N"},
        {0}};
    g_autoptr(GOptionContext) context = g_option_context_new("PROFILE|PID");
    g_option_context_set_summary(
        context,
        "Shows a recording as it grows. Given a process id, it attaches, and takes the recording options.");
    g_option_context_set_description(
        context, "Examples:\n  memtrack top profile/\n  memtrack top 1234 --sample 512k --sort growth\n");
    g_option_context_add_main_entries(context, entries, NULL);
    setting_flags_add(&flags, context, TRUE);
    g_auto(GStrv) words = parse_command_line(context, arguments);
    g_auto(GStrv) environment = setting_flags_environment(&flags);
    setting_flags_deinit(&flags);
    g_autoptr(GError) error = NULL;
    bool is_done = words && top(words, environment, &options, &error);
    if (error) say("%s", error->message);
    g_free(options.run);
    g_free(options.thread);
    g_free(options.sort);
    return is_done ? 0 : EXIT_ERROR;
}
