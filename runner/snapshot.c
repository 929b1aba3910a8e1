/* `memtrack snapshot`, and the scanner that a collector starts. */
#include "runner/snapshot.h"

#include <stdlib.h>

#include "base/error.h"
#include "runner/commands.h"
#include "runner/scan/scan.h"

enum { COLLECTOR_PATIENCE_MS = 3600 * 1000 };

int command_scan(char **arguments) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) running =
        g_strv_length(arguments) == 4 ? symbolizer_running_processes(arguments[1], &error) : NULL;
    for (guint i = 0; running && i < running->len; i++) {
        struct running_process process = g_array_index(running, struct running_process, i);
        if (process.pid == strtoul(arguments[2], NULL, 10) &&
            process.pid_namespace == strtoul(arguments[3], NULL, 10) &&
            scan_process(arguments[1], process, true, &error) == SCAN_STORED)
            return 0;
    }
    say("%s", error ? error->message : "scan is for the collector; use `memtrack snapshot`");
    return EXIT_ERROR;
}

/* Under Yama, a program that was started with --retainers lets its collector look, and nobody else. */
static bool ask_collector(const char *run_folder, struct running_process process) {
    struct run run;
    if (run_open(run_folder, &run)) return false;
    uint32_t answer = run_ask(run.control, (struct question){ASK_TO_SCAN, process.pid, process.pid_namespace},
                              COLLECTOR_PATIENCE_MS);
    munmap(run.control, sizeof *run.control);
    return answer == 0;
}

static bool scan(const char *run_folder, struct running_process process, GError **error) {
    enum scan_outcome outcome = scan_process(run_folder, process, false, error);
    if (outcome != SCAN_FORBIDDEN) return outcome == SCAN_STORED;
    return ask_collector(run_folder, process) ||
           scan_process(run_folder, process, true, error) == SCAN_STORED;
}

bool snapshot_run(const char *run_folder, uint32_t pid, GError **error) {
    g_autoptr(GArray) running = symbolizer_running_processes(run_folder, error);
    if (!running) return false;
    guint chosen = 0, scanned = 0;
    for (guint i = 0; i < running->len; i++) {
        struct running_process process = g_array_index(running, struct running_process, i);
        if (pid && process.pid != pid) continue;
        chosen++;
        if (!scan(run_folder, process, error)) return false;
        g_autofree char *reason = symbolizer_why_not_scanned(run_folder, process.id);
        if (reason) say("process %u was not scanned, because %s.", process.pid, reason);
        scanned += !reason;
    }
    if (!chosen) return fail(error, "no process %u is running in %s", pid, run_folder);
    return scanned || fail(error, "nothing was scanned");
}

static bool snapshot(const char *folder, const char *run_id, uint32_t pid, bool with_report, GError **error) {
    g_autofree char *run_folder = symbolizer_find_running(folder, run_id, error);
    if (!run_folder || !snapshot_run(run_folder, pid, error)) return false;
    g_autofree char *id = g_path_get_basename(run_folder);
    return !with_report || symbolizer_report(folder, id, pid, stdout, error);
}

int command_snapshot(char **arguments) {
    g_autofree char *run = NULL;
    int pid = 0;
    gboolean no_report = FALSE;
    const GOptionEntry entries[] = {
        {"pid", 0, 0, G_OPTION_ARG_INT, &pid, "Only this process (default: all that are running)", "PID"},
        {"run", 0, 0, G_OPTION_ARG_FILENAME, &run, "Which run to scan (default: the newest that is running)",
         "ID"},
        {"no-report", 0, 0, G_OPTION_ARG_NONE, &no_report, "Only scan", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("PROFILE");
    g_option_context_set_summary(
        context,
        "Pauses a recorded program, finds what keeps its memory alive and what is lost, and reports.");
    g_option_context_set_description(
        context, "Examples:\n  memtrack snapshot profile/\n  memtrack snapshot profile/ --pid 1234\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) words = parse_command_line(context, arguments);
    if (!words) return EXIT_ERROR;

    g_autoptr(GError) error = NULL;
    bool done = g_strv_length(words) == 1
                    ? snapshot(words[0], run, (uint32_t)pid, !no_report, &error)
                    : fail(&error, "give one profile folder, as in `memtrack snapshot profile/`");
    if (!done) say("%s", error->message);
    return done ? 0 : EXIT_ERROR;
}
