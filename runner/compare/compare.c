/* `memtrack compare`. */
#include "base/error.h"
#include "base/output.h"
#include "runner/commands.h"
#include "runner/compare/formats.h"
#include "runner/results/summarise.h"

static const struct format {
    const char *name, *ending;
    void (*write)(const void *comparison, FILE *out);
} formats[] = {{"text", ".txt", comparison_text},
               {"markdown", ".md", comparison_markdown},
               {"json", ".json", comparison_json},
               {"html", ".html", comparison_html}};

struct arguments {
    char **limits[LIMIT_BUDGET];
    char *format, *output;
};

/* Two profiles are one benchmark, whatever their commands. */
static GPtrArray *read_profile(const char *folder, GError **error) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(RecordedRun) run = recorded_run_open_newest(folder, warnings, error);
    if (!run) return NULL;
    struct benchmark *benchmark = benchmark_from_run("profile", run, NULL, SUMMARY_OF_ALL, warnings);
    for (guint i = 0; i < warnings->len; i++) say("warning: %s: %s", folder, (char *)warnings->pdata[i]);
    g_autoptr(GPtrArray) results = results_new();
    g_ptr_array_add(results, benchmark);
    return !benchmark->error || fail(error, "%s cannot be compared: %s", folder, benchmark->error)
               ? g_steal_pointer(&results)
               : NULL;
}

static GPtrArray *read_side(const char *path, GError **error) {
    return g_file_test(path, G_FILE_TEST_IS_DIR) ? read_profile(path, error) : results_read(path, error);
}

static bool read_overrides(const struct arguments *arguments, struct gate *gate, GError **error) {
    /* A limit for one metric wins over one for all, in whichever order they come. */
    for (int named = 0; named <= 1; named++) {
        for (int kind = 0; kind < LIMIT_BUDGET; kind++) {
            for (char **text = arguments->limits[kind]; text && *text; text++) {
                g_auto(GStrv) parts = g_strsplit(*text, "=", 2);
                if ((parts[0] && parts[1]) != named) continue;
                if (named && gate_figure(parts[0]) < 0)
                    return fail(
                        error,
                        "--%s: %s is not peak, leaked, allocated, allocations, objects, resident or lost",
                        limit_names[kind], parts[0]);
                if (gate_set(gate, kind, named ? gate_figure(parts[0]) : -1, named ? parts[1] : *text, error))
                    continue;
                g_prefix_error(error, "--%s: ", limit_names[kind]);
                return false;
            }
        }
    }
    return true;
}

static const struct format *choose_format(const struct arguments *arguments, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (arguments->format ? !strcmp(arguments->format, formats[i].name)
                              : arguments->output && g_str_has_suffix(arguments->output, formats[i].ending))
            return &formats[i];
    return !arguments->format ||
                   fail(error, "--format %s is not text, markdown, json or html", arguments->format)
               ? formats
               : NULL;
}

static int compare(const struct arguments *arguments, char **paths, GError **error) {
    struct gate overrides = {0};
    const struct format *format = NULL;
    if (g_strv_length(paths) != 2)
        fail(error, "give a base and a head, as in `memtrack compare base.json head.json`");
    else if (g_file_test(paths[0], G_FILE_TEST_EXISTS) && g_file_test(paths[1], G_FILE_TEST_EXISTS) &&
             g_file_test(paths[0], G_FILE_TEST_IS_DIR) != g_file_test(paths[1], G_FILE_TEST_IS_DIR))
        fail(error, "give two results files or two profile folders, not one of each");
    else if (read_overrides(arguments, &overrides, error))
        format = choose_format(arguments, error);
    g_autoptr(GPtrArray) base = format ? read_side(paths[0], error) : NULL;
    g_autoptr(GPtrArray) head = base ? read_side(paths[1], error) : NULL;
    if (head && !head->len) fail(error, "%s holds no benchmark, so there is nothing to judge", paths[1]);
    if (!head || !head->len) return EXIT_ERROR;

    struct comparison comparison;
    comparison_init(&comparison, base, head, &overrides);
    bool written =
        output_write(arguments->output ? arguments->output : "-", format->write, &comparison, error);
    int status = written ? comparison_status(&comparison) : EXIT_ERROR;
    comparison_deinit(&comparison);
    return status;
}

int command_compare(char **words) {
    struct arguments arguments = {0};
    const GOptionEntry entries[] = {
        {"threshold", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.limits[LIMIT_THRESHOLD],
         "Growth that passes (default: 5%)", "[METRIC=]PERCENT"},
        {"floor", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.limits[LIMIT_FLOOR],
         "Growth that passes whatever its percentage (default: 64k, 8k of objects, 100 allocations)",
         "[METRIC=]SIZE"},
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &arguments.format, "How to write it (default: text)",
         "text|markdown|json|html"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments.output,
         "Where to write it; its ending can stand for --format", "FILE|-"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("BASE HEAD");
    g_option_context_set_summary(context,
                                 "Compares two results files or two profile folders. Exits with 1 on a "
                                 "regression, and 2 on an error.");
    g_option_context_set_description(
        context,
        "Examples:\n  memtrack compare base.json head.json --threshold 3 --threshold allocations=10\n"
        "  memtrack compare base.json head.json --format markdown >> \"$GITHUB_STEP_SUMMARY\"\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) paths = parse_command_line(context, words);
    g_autoptr(GError) error = NULL;
    int status = paths ? compare(&arguments, paths, &error) : EXIT_ERROR;
    if (error) say("%s", error->message);
    for (int kind = 0; kind < LIMIT_BUDGET; kind++) g_strfreev(arguments.limits[kind]);
    g_free(arguments.format);
    g_free(arguments.output);
    return status;
}
