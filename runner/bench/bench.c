/* `memtrack bench`: measures each target for some rounds, and writes the medians. */
#include <gnu/libc-version.h>
#include <signal.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/figures.h"
#include "base/order.h"
#include "common/sys.h"
#include "common/text.h"
#include "common/units.h"
#include "runner/bench/objects_round.h"
#include "runner/commands.h"
#include "runner/setting_flags.h"

enum { DEFAULT_ROUNDS = 3, DEFAULT_TIMEOUT_SECONDS = 600, EXIT_OVER_BUDGET = 1 };

/* What would make the same code allocate differently from run to run, unless the user has chosen otherwise.
 */
static const char *const pinned[][2] = {
    {"PYTHONHASHSEED", "0"},
    {"PERL_HASH_SEED", "0"},
    /* V8 then compiles and collects at the same points each time. */
    {"MEMTRACK_V8_FLAGS", "--hash-seed=1 --random-seed=1 --predictable --predictable-gc-schedule"},
};

static char **environment_for(const struct target *target, char **settings) {
    /* It adds some 430,000 allocations to Node's start. */
    char **environment = g_environ_unsetenv(g_strdupv(settings), "NODE_EXTRA_CA_CERTS");
    for (size_t i = 0; i < G_N_ELEMENTS(pinned); i++)
        environment = g_environ_setenv(environment, pinned[i][0], pinned[i][1], FALSE);
    for (guint i = 0; i < target->environment->len; i++) {
        g_auto(GStrv) parts = g_strsplit(target->environment->pdata[i], "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], TRUE);
    }
    return environment;
}

/* Only variables that are known to matter: the others may hold secrets. */
static void add_conditions(struct benchmark *benchmark, char **environment) {
    static const char *const prefixes[] = {
        "MEMTRACK_UNWIND=",   "MEMTRACK_RUNTIMES=",  "MEMTRACK_PYTHON_OBJECTS=",
        "MEMTRACK_V8_FLAGS=", "MEMTRACK_RETAINERS=", "PYTHONHASHSEED=",
        "PYTHONMALLOC=",      "NODE_OPTIONS="};
    for (char **entry = environment; *entry; entry++)
        for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
            if (text_after(*entry, prefixes[i])) benchmark_add_condition(benchmark, *entry);
    struct utsname system;
    uname(&system);
    g_autofree char *machine = g_strdup_printf("glibc %s on %s with %u processors", gnu_get_libc_version(),
                                               system.machine, g_get_num_processors());
    benchmark_add_condition(benchmark, machine);
}

static int by_value(const void *a, const void *b, void *figure) {
    uint64_t x = (*(struct benchmark *const *)a)->value[GPOINTER_TO_INT(figure)],
             y = (*(struct benchmark *const *)b)->value[GPOINTER_TO_INT(figure)];
    return ORDER(x, y);
}

/* Returns the round that has it. */
static struct benchmark *take_median(struct benchmark *median, GPtrArray *measured, int figure) {
    g_ptr_array_sort_with_data(measured, by_value, GINT_TO_POINTER(figure));
    struct benchmark *typical = measured->pdata[(measured->len - 1) / 2];
    median->value[figure] = typical->value[figure];
    median->least[figure] = ((struct benchmark *)measured->pdata[0])->value[figure];
    median->most[figure] = ((struct benchmark *)measured->pdata[measured->len - 1])->value[figure];
    return typical;
}

/* For a figure that a round can lack. Returns the round that has the median, or NULL. */
static const struct benchmark *take_if_measured(struct benchmark *median, GPtrArray *measured, int figure) {
    for (guint i = 0; i < measured->len; i++) {
        const struct benchmark *round = measured->pdata[i];
        if (!round->lacks[figure]) continue;
        if (figure == FIGURE_LOST) median->why_no_lost = g_strdup(round->why_no_lost);
        return NULL;
    }
    const struct benchmark *typical = take_median(median, measured, figure);
    median->lacks[figure] = false;
    benchmark_copy_places(median, typical, figure, figure + 1);
    return typical;
}

/* Each figure is its own median. The call paths are those of the round with the median peak. */
static struct benchmark *median_of(const GPtrArray *rounds, const char *name) {
    struct benchmark *median = benchmark_new(name), *typical = NULL;
    g_autoptr(GPtrArray) measured = g_ptr_array_new();
    for (guint i = 0; i < rounds->len; i++) {
        struct benchmark *one = results_find(rounds->pdata[i], name);
        if (!one || one->error) {
            median->error = one ? g_strdup(one->error) : g_strdup_printf("it did not run in round %u", i + 1);
            return median;
        }
        g_ptr_array_add(measured, one);
    }
    for (int figure = BASIC_FIGURES; figure-- > 0;) typical = take_median(median, measured, figure);
    benchmark_copy_places(median, typical, 0, BASIC_FIGURES);
    const struct benchmark *resident = take_if_measured(median, measured, FIGURE_RESIDENT);
    median->hides_blocks = resident && resident->hides_blocks;
    take_if_measured(median, measured, FIGURE_LOST);
    median->rounds = rounds->len;
    median->has_objects = typical->has_objects;
    median->has_random_addresses = !round_can_fix_addresses();
    g_ptr_array_unref(median->warnings);
    median->warnings = g_ptr_array_ref(typical->warnings);
    for (guint i = 0; i < typical->conditions->len; i++)
        benchmark_add_condition(median, typical->conditions->pdata[i]);
    return median;
}

/* The program would take what follows for arguments, and the rest of the benchmark would not run. */
static void warn_of_operators(const struct target *target, GPtrArray *warnings) {
    static const char *const operators[] = {"|", "||", "&&", "&", ";", "<", ">", ">>", NULL};
    for (char **word = target->command; target->is_exec && *word; word++)
        if (g_strv_contains(operators, *word))
            warn(warnings,
                 "%s: no shell runs an `exec`, so its %s is an argument. For a shell, use `command`.",
                 target->name, *word);
}

/* A budget that could not be checked must not pass. */
static void check_lost(struct benchmark *benchmark, bool has_budget, GPtrArray *warnings) {
    if (benchmark->error || !benchmark->lacks[FIGURE_LOST]) return;
    if (has_budget)
        benchmark->error =
            g_strconcat("its budget for `lost` cannot be checked, because ", benchmark->why_no_lost, NULL);
    else
        warn(warnings, "%s: `lost` is not known, because %s.", benchmark->name, benchmark->why_no_lost);
}

static void run_target(const struct target *target, char **settings, GPtrArray *results) {
    g_auto(GStrv) environment = environment_for(target, settings);
    bool gates_lost = target->gate.limits[LIMIT_BUDGET][FIGURE_LOST].is_set;
    if (gates_lost) environment = g_environ_setenv(environment, "MEMTRACK_RETAINERS", "1", FALSE);
    g_autoptr(GPtrArray) rounds = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) of_rounds = objects_round_environment_of_others(environment);
    warn_of_operators(target, warnings);
    for (bool failed = false; rounds->len < target->rounds && !failed;) {
        if (isatty(STDERR_FILENO)) say("%s: round %u of %u", target->name, rounds->len + 1, target->rounds);
        GPtrArray *round = round_run(target, of_rounds, SUMMARY_WITHOUT_OBJECTS, warnings);
        failed = ((struct benchmark *)round->pdata[0])->error;
        if (failed) g_ptr_array_set_size(rounds, 0);
        g_ptr_array_add(rounds, round);
    }

    guint first = results->len;
    g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint r = 0; r < rounds->len; r++) {
        const GPtrArray *round = rounds->pdata[r];
        for (guint i = 0; i < round->len; i++) {
            char *name = ((struct benchmark *)round->pdata[i])->name;
            if (!g_hash_table_add(done, name)) continue;
            struct benchmark *earlier = results_find(results, name),
                             *benchmark = earlier ? earlier : median_of(rounds, name);
            if (earlier && !earlier->error) earlier->error = g_strdup("two benchmarks have this name");
            if (earlier) continue;
            benchmark->gate = target->gate;
            if (settings_read(environment, NULL).retainers || gates_lost)
                check_lost(benchmark, gates_lost, warnings);
            add_conditions(benchmark, environment);
            g_ptr_array_add(results, benchmark);
        }
    }
    objects_round_run(target, environment, results, first, warnings);
    for (guint i = 0; i < warnings->len; i++) say("warning: %s", (char *)warnings->pdata[i]);
}

/* Returns the exit status. */
static int summarise(const GPtrArray *results, FILE *out) {
    int status = 0;
    for (guint i = 0; i < results->len; i++) {
        const struct benchmark *benchmark = results->pdata[i];
        g_autofree char *name = escape_terminal(benchmark->name, ESCAPE_WHOLE);
        if (benchmark->error) {
            say("%s failed: %s", benchmark->name, benchmark->error);
            status = EXIT_ERROR;
            continue;
        }
        fprintf(out, "%s\n", name);
        for (int figure = 0; figure < FIGURE_COUNT; figure++) {
            if (benchmark->lacks[figure] && benchmark->gate.limits[LIMIT_BUDGET][figure].is_set)
                say("warning: %s has a budget for `%s`, which was not measured.", benchmark->name,
                    gated_figures[figure].name);
            if (benchmark->lacks[figure]) continue;
            fprintf(out, "  %-12s %12s", gated_figures[figure].name,
                    display_figure(figure, benchmark->value[figure]).text);
            if (benchmark->least[figure] != benchmark->most[figure])
                fprintf(out, "  (spread %s)",
                        display_percent(benchmark->most[figure] - benchmark->least[figure],
                                        benchmark->most[figure])
                            .text);
            if (benchmark_is_over_budget(benchmark, figure)) {
                fprintf(out, "  over its budget of %s",
                        display_figure(figure, (uint64_t)benchmark->gate.limits[LIMIT_BUDGET][figure].value)
                            .text);
                status = MAX(status, EXIT_OVER_BUDGET);
            }
            fputc('\n', out);
        }
    }
    return status;
}

struct arguments {
    char *output, *config, *name, *timeout;
    int rounds;
    gboolean codspeed;
    struct setting_flags settings;
};

static GPtrArray *choose_targets(const struct arguments *arguments, char **command, GError **error) {
    g_autofree char *config = arguments->config ? g_strdup(arguments->config) : config_find();
    if (command[0] && arguments->config)
        fail(error, "give either --config or a command");
    else if (!command[0] && arguments->name)
        fail(error, "--name goes with a command");
    else if (!command[0] && !config)
        fail(error, "give a command, as in `memtrack bench -- python job.py`, or write a memtrack.yml");
    else if (!command[0])
        return config_read(config, error);
    if (*error) return NULL;
    struct target *target = target_new();
    target->name = arguments->name ? g_strdup(arguments->name) : g_strjoinv(" ", command);
    target->command = g_strdupv(command);
    target->directory = g_get_current_dir();
    GPtrArray *targets = g_ptr_array_new_with_free_func((GDestroyNotify)target_free);
    g_ptr_array_add(targets, target);
    return targets;
}

/* An hour of benchmarks must not end in finding that the results cannot be kept. */
static bool check_arguments(const struct arguments *arguments, const char *output, uint64_t *timeout_ns,
                            GError **error) {
    g_autofree char *folder = g_path_get_dirname(output);
    if (strcmp(output, "-") != 0 &&
        (g_file_test(output, G_FILE_TEST_IS_DIR) || (access(output, W_OK) && access(folder, W_OK))))
        return fail(error, "cannot write %s: it is a folder, or its folder is missing or read-only", output);
    if (arguments->rounds < 1 && arguments->rounds != INT_MIN)
        return fail(error, "--rounds must be at least 1");
    return !arguments->timeout || (parse_duration(arguments->timeout, timeout_ns) && *timeout_ns) ||
           fail(error, "--timeout %s is not a time such as 90s or 5min", arguments->timeout);
}

static int bench(const struct arguments *arguments, char **command, GError **error) {
    const char *output = arguments->output ? arguments->output : "memtrack-results.json";
    uint64_t timeout_ns = 0;
    g_autoptr(GPtrArray) targets = check_arguments(arguments, output, &timeout_ns, error)
                                       ? choose_targets(arguments, command, error)
                                       : NULL;
    if (!targets) return EXIT_ERROR;
    g_auto(GStrv) settings = setting_flags_environment(&arguments->settings);
    g_autoptr(GPtrArray) results = results_new();
    for (guint i = 0; i < targets->len && !round_interruption(); i++) {
        struct target *target = targets->pdata[i];
        if (arguments->rounds > 0 || !target->rounds)
            target->rounds = arguments->rounds > 0 ? (unsigned)arguments->rounds : DEFAULT_ROUNDS;
        if (timeout_ns || !target->timeout_ns)
            target->timeout_ns = timeout_ns ? timeout_ns : (uint64_t)DEFAULT_TIMEOUT_SECONDS * NS_PER_SECOND;
        if (arguments->codspeed) target->harness = HARNESS_CODSPEED;
        run_target(target, settings, results);
    }
    int status = summarise(results, strcmp(output, "-") ? stdout : stderr);
    return results_write(results, output, error) ? status : EXIT_ERROR;
}

int command_bench(char **words) {
    struct arguments arguments = {.rounds = INT_MIN};
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments.output,
         "Where to write the results (default: memtrack-results.json)", "FILE|-"},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &arguments.config,
         "The benchmarks (default: memtrack.yml or codspeed.yml)", "FILE"},
        {"name", 0, 0, G_OPTION_ARG_FILENAME, &arguments.name, "What to call the command's benchmark",
         "NAME"},
        {"rounds", 0, 0, G_OPTION_ARG_INT, &arguments.rounds, "How often to run each (default: 3)", "N"},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &arguments.timeout, "For each round (default: 10min)",
         "TIME"},
        {"codspeed", 0, 0, G_OPTION_ARG_NONE, &arguments.codspeed, "The command is a CodSpeed suite", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[-- COMMAND...]");
    g_option_context_set_summary(
        context, "Measures benchmarks. Exits with 1 if one is over its budget, and 2 if one failed.");
    g_option_context_set_description(context,
                                     "Examples:\n  memtrack bench -o head.json\n  memtrack bench --name "
                                     "import -- python -c 'import app'\n");
    g_option_context_set_strict_posix(context, TRUE);
    g_option_context_add_main_entries(context, entries, NULL);
    setting_flags_add(&arguments.settings, context, FALSE);

    g_auto(GStrv) command = parse_command_line(context, words);
    g_autoptr(GError) error = NULL;
    int status = command ? bench(&arguments, command, &error) : EXIT_ERROR;
    if (error) say("%s", error->message);
    char *texts[] = {arguments.output, arguments.config, arguments.name, arguments.timeout};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) g_free(texts[i]);
    setting_flags_deinit(&arguments.settings);
    fflush(stdout);
    if (round_interruption()) raise(round_interruption());
    return status;
}
