/* `memtrack inspect`. */
#include "base/error.h"
#include "runner/commands.h"
#include "symbolizer/symbolizer.h"

int command_inspect(char **arguments) {
    g_autofree char *run = NULL;
    int pid = 0;
    g_auto(GStrv) search_paths = NULL;
    gboolean debuginfod = FALSE;
    const GOptionEntry entries[] = {
        {"run", 0, 0, G_OPTION_ARG_FILENAME, &run, "Which run to explain (default: the newest)", "ID"},
        {"perf-map", 0, 0, G_OPTION_ARG_INT, &pid, "Print this process's generated code as a perf map",
         "PID"},
        SEARCH_OPTIONS(&search_paths, &debuginfod),
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("PROFILE");
    g_option_context_set_summary(
        context, "Explains a profile: runs, processes, placements, symbols, and flawed stacks by cause.");
    g_option_context_set_description(
        context, "Examples:\n  memtrack inspect profile/\n  memtrack inspect profile/ --perf-map 1234\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) words = parse_command_line(context, arguments);
    if (!words) return EXIT_ERROR;

    g_autoptr(GError) error = NULL;
    struct inspect_request request = {words[0], run, search_paths, debuginfod, (uint32_t)pid};
    bool done = g_strv_length(words) == 1
                    ? symbolizer_inspect(&request, &error)
                    : fail(&error, "give one profile folder, as in `memtrack inspect profile/`");
    if (!done) say("%s", error->message);
    return done ? 0 : EXIT_ERROR;
}
