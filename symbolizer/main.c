/* The command line of memtrack-symbolize. */
#include <signal.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/program.h"
#include "base/version.h"
#include "common/units.h"
#include "symbolizer/symbolize.h"

struct arguments {
    char *format, *output, *metric, *memory, *run, *pid, *thread, *region, *from, *to, *at;
    char **search_paths, **skipped, **rest;
    gboolean debuginfod, all_frames, no_source, version;
};

static void arguments_deinit(struct arguments *arguments) {
    char *texts[] = {arguments->region, arguments->format, arguments->output, arguments->metric,
                     arguments->memory, arguments->run,    arguments->pid,    arguments->thread,
                     arguments->from,   arguments->to,     arguments->at};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) g_free(texts[i]);
    g_strfreev(arguments->search_paths);
    g_strfreev(arguments->skipped);
    g_strfreev(arguments->rest);
}

static char *format_names(void) {
    GString *names = g_string_new(NULL);
    for (const struct report_format *format = report_formats; format->name; format++)
        g_string_append_printf(names, "%s%s", names->len ? "|" : "", format->name);
    return g_string_free(names, FALSE);
}

/* File names are taken as bytes, and so is everything else: a thread's name need not be UTF-8. */
static bool parse_arguments(char **argv, struct arguments *out, GError **error) {
    g_autofree char *formats = format_names();
    const GOptionEntry entries[] = {
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &out->format,
         "Write one format, to stdout unless -o is given", formats},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &out->output,
         "Where to write it; its ending can stand for --format", "FILE|-"},
        {"metric", 0, 0, G_OPTION_ARG_FILENAME, &out->metric, "What to rank and draw (default: peak)",
         "peak|leaked|allocated|allocations|temporary|resident|lost"},
        {"memory", 0, 0, G_OPTION_ARG_FILENAME, &out->memory, "Which memory to count (default: all)",
         "all|heap|mapped|objects"},
        {"run", 0, 0, G_OPTION_ARG_FILENAME, &out->run, "Which run to read (default: the newest)", "ID"},
        {"pid", 0, 0, G_OPTION_ARG_FILENAME, &out->pid, "Only this process", "PID"},
        {"thread", 0, 0, G_OPTION_ARG_FILENAME, &out->thread, "Only what this thread allocated", "TID|NAME"},
        {"region", 0, 0, G_OPTION_ARG_FILENAME, &out->region, "Only a region that the program marked",
         "NAME"},
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &out->from,
         "Only what was allocated from then on, such as 1.5s; -30s counts back from the end", "TIME"},
        {"to", 0, 0, G_OPTION_ARG_FILENAME, &out->to, "Stop at that time since the start of the run", "TIME"},
        {"at", 0, 0, G_OPTION_ARG_FILENAME, &out->at,
         "Show that moment as the peak, and as resident; -30s counts back from the end", "TIME|end"},
        {"skip", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &out->skipped,
         "Charge this function's memory to its caller; * and ? match any text", "PATTERN"},
        {"all-frames", 0, 0, G_OPTION_ARG_NONE, &out->all_frames, "Show the interpreter's plumbing too",
         NULL},
        SEARCH_OPTIONS(&out->search_paths, &out->debuginfod),
        {"no-source", 0, 0, G_OPTION_ARG_NONE, &out->no_source, "Leave source text out of the reports", NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &out->version, "Print the version and the format versions",
         NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &out->rest, NULL, "PROFILE"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(
        context,
        "Unwinds and names a profile. Without --format it prints a summary, and draws into PROFILE.");
    g_option_context_set_description(
        context,
        "Examples:\n"
        "  memtrack-symbolize profile/\n"
        "  memtrack-symbolize profile/ --metric leaked --format svg -o leaks.svg\n"
        "  memtrack-symbolize profile/ --from 10s --to 60s --format folded\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) words = g_strdupv(argv);
    if (!g_option_context_parse_strv(context, &words, error)) return false;
    return out->version || (out->rest && g_strv_length(out->rest) == 1) ||
           fail(error,
                "give one profile folder, as in `memtrack-symbolize profile/`; --help lists the options");
}

static bool parse_time(const char *option, const char *text, uint64_t *ns, GError **error) {
    return !text || parse_duration(text, ns) ||
           fail(error, "%s %s is not a time such as 1.5s or 200ms", option, text);
}

static bool make_request(const struct arguments *arguments, struct symbolize_request *request,
                         GError **error) {
    *request = (struct symbolize_request){arguments->rest[0],
                                          arguments->run,
                                          {arguments->search_paths, arguments->debuginfod},
                                          {.thread = arguments->thread,
                                           .region = arguments->region,
                                           .all_frames = arguments->all_frames,
                                           .skipped = arguments->skipped}};
    struct analysis_options *options = &request->analysis;
    const char *memory = arguments->memory ? arguments->memory : "all";
    static const char *const kinds[] = {
        [COUNT_ALL] = "all", [COUNT_HEAP] = "heap", [COUNT_MAPPED] = "mapped", [COUNT_OBJECTS] = "objects"};
    while (strcmp(memory, kinds[options->memory]) != 0)
        if (++options->memory == G_N_ELEMENTS(kinds))
            return fail(error, "--memory %s is not all, heap, mapped or objects", memory);
    if (arguments->at && !instant_parse(arguments->at, &options->at))
        return fail(error, "--at %s is not `end`, a time such as 1.5s, or a time before the end such as -30s",
                    arguments->at);

    guint64 pid = 0;
    if (arguments->pid && !g_ascii_string_to_unsigned(arguments->pid, 10, 1, INT32_MAX, &pid, NULL))
        return fail(error, "--pid %s is not a process id", arguments->pid);
    options->pid = (uint32_t)pid;
    bool counts_back = arguments->from && *arguments->from == '-' &&
                       parse_duration(arguments->from + 1, &options->last_ns) && options->last_ns;
    if ((!counts_back && !parse_time("--from", arguments->from, &options->from_ns, error)) ||
        !parse_time("--to", arguments->to, &options->to_ns, error))
        return false;
    return !arguments->to || options->to_ns > options->from_ns ||
           fail(error, "--to %s is not after the window's start", arguments->to);
}

static bool choose_metric(const char *name, enum metric *out, GError **error) {
    for (*out = 0; *out < METRIC_COUNT; ++*out)
        if (!name || !strcmp(name, metric_name(*out))) return true;
    return fail(error, "--metric %s is not peak, leaked, allocated, allocations, temporary, resident or lost",
                name);
}

/* NULL with no error: the default output. */
static const struct report_format *choose_format(const struct arguments *arguments, GError **error) {
    if (!arguments->format) return arguments->output ? report_format_for_file(arguments->output) : NULL;
    const struct report_format *format = report_format_find(arguments->format);
    g_autofree char *names = format_names();
    if (!format) fail(error, "--format %s is not one of %s", arguments->format, names);
    return format;
}

static void add_option(GString *words, const char *name, const char *value) {
    g_autofree char *word = value ? escape_shell(value) : NULL;
    if (word) g_string_append_printf(words, "%s--%s %s", words->len ? " " : "", name, word);
}

/* NULL if there are none. */
static char *filters_of(const struct arguments *arguments) {
    GString *words = g_string_new(NULL);
    const char *const options[][2] = {{"run", arguments->run},       {"memory", arguments->memory},
                                      {"pid", arguments->pid},       {"thread", arguments->thread},
                                      {"region", arguments->region}, {"from", arguments->from},
                                      {"to", arguments->to},         {"at", arguments->at}};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) add_option(words, options[i][0], options[i][1]);
    for (char **pattern = arguments->skipped; pattern && *pattern; pattern++)
        add_option(words, "skip", *pattern);
    return g_string_free(words, !words->len);
}

static bool run(const struct arguments *arguments, GError **error) {
    if (arguments->version) {
        print_version();
        return true;
    }
    struct symbolize_request request;
    g_autofree char *filters = filters_of(arguments);
    struct report_options options = {.profile = arguments->rest[0], .filters = filters};
    if (!make_request(arguments, &request, error) || !module_search_check(&request.search, error) ||
        !choose_metric(arguments->metric, &options.metric, error))
        return false;
    const struct report_format *format = choose_format(arguments, error);
    request.analysis.with_history = !format || format->needs_history;
    request.analysis.with_resident = request.analysis.with_history || options.metric == METRIC_RESIDENT;
    request.analysis.with_retainers = request.analysis.with_history || options.metric == METRIC_LOST;
    options.may_switch = !arguments->metric;
    options.no_source = arguments->no_source;
    struct result *result = *error ? NULL : symbolize(&request, error);
    if (!result) return false;
    if (options.metric == METRIC_LOST && !result->retention.has_lost) {
        fail(error, "`lost` is not known, because %s", result->retention.why_no_lost);
        result_free(result);
        return false;
    }
    if (options.metric == METRIC_RESIDENT && result->resident.why_absent)
        warn(result->warnings, "Resident memory was not measured, because %s.", result->resident.why_absent);
    if (format)
        symbolize_write(result, format, &options, arguments->output ? arguments->output : "-", error);
    else
        symbolize_default_output(result, options, stdout);
    fflush(stdout);
    report_warnings(result, stderr);
    result_free(result);
    return !*error;
}

int main(int argc, char **argv) {
    (void)argc;
    program_init("memtrack-symbolize");
    signal(SIGXFSZ, SIG_IGN);
    struct arguments arguments = {0};
    g_autoptr(GError) error = NULL;
    bool done = parse_arguments(argv, &arguments, &error) && run(&arguments, &error);
    arguments_deinit(&arguments);
    if (!done) say("%s", error->message);
    return done ? 0 : EXIT_ERROR;
}
