/* `memtrack compare`. */
#include "base/error.h"
#include "base/output.h"
#include "runner/commands.h"
#include "runner/compare/formats.h"
#include "runner/compare/sides.h"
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
    struct moments moments;
};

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
                if (named && moments_are_given(&arguments->moments) &&
                    !moment_has_figure(gate_figure(parts[0])))
                    return fail(
                        error,
                        "--%s: a moment has no `%s`, only peak, which is what is live then, and resident",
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
    const struct format *format =
        read_overrides(arguments, &overrides, error) ? choose_format(arguments, error) : NULL;
    g_autoptr(GPtrArray) base = NULL, head = NULL;
    if (!format || !sides_read(paths, &arguments->moments, &base, &head, error)) return EXIT_ERROR;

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
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &arguments.moments.from,
         "Compare two moments of one profile, from this one, such as 1.5s; -30s counts back from the end",
         "TIME"},
        {"to", 0, 0, G_OPTION_ARG_FILENAME, &arguments.moments.to,
         "The later of those moments (default: end)", "TIME|end"},
        {"at", 0, 0, G_OPTION_ARG_FILENAME, &arguments.moments.at,
         "Compare two profiles by what was live at that moment of each", "TIME|end"},
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &arguments.format, "How to write it (default: text)",
         "text|markdown|json|html"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments.output,
         "Where to write it; its ending can stand for --format", "FILE|-"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("BASE [HEAD]");
    g_option_context_set_summary(
        context,
        "Compares two results files, two profile folders, or two moments of one profile.\n"
        "Exits with 1 on a regression, and 2 on an error.");
    g_option_context_set_description(
        context,
        "Examples:\n  memtrack compare base.json head.json --threshold 3 --threshold allocations=10\n"
        "  memtrack compare before/ after/ -o difference.html\n"
        "  memtrack compare profile/ --from 10s --to end\n"
        "  memtrack compare base.json head.json --format markdown >> \"$GITHUB_STEP_SUMMARY\"\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) paths = parse_command_line(context, words);
    g_autoptr(GError) error = NULL;
    int status = paths ? compare(&arguments, paths, &error) : EXIT_ERROR;
    if (error) say("%s", error->message);
    for (int kind = 0; kind < LIMIT_BUDGET; kind++) g_strfreev(arguments.limits[kind]);
    g_free(arguments.format);
    g_free(arguments.output);
    g_free(arguments.moments.from);
    g_free(arguments.moments.to);
    g_free(arguments.moments.at);
    return status;
}
