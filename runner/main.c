/* The `memtrack` command. */
#include "base/error.h"
#include "base/program.h"
#include "base/version.h"
#include "runner/collector/collector.h"
#include "runner/commands.h"
#include "symbolizer/symbolizer.h"

static int command_collect(char **arguments) {
    g_autoptr(GError) error = NULL;
    if (arguments[1] && arguments[1][0] != '-' && !arguments[2] && collect(arguments[1], 0, &error)) return 0;
    say("%s", error ? error->message : "collect takes a run's folder; the library starts it by itself");
    return EXIT_ERROR;
}

static int command_digest(char **arguments) {
    g_autoptr(GError) error = NULL;
    if (arguments[1] && arguments[1][0] != '-' && !arguments[2] && symbolizer_digest(arguments[1], &error))
        return 0;
    say("%s", error ? error->message : "digest is for the collector; use --max-size");
    return EXIT_ERROR;
}

static const struct command {
    const char *name, *summary;
    int (*run)(char **arguments);
} commands[] = {
    {"run", "Record a command, then report on it", command_run},
    {"attach", "Record a process that is already running", command_attach},
    {"top", "Watch a recording, or a process, as it grows", command_top},
    {"serve", "Serve the report, pprof profiles and metrics over HTTP", command_serve},
    {"snapshot", "Find what keeps a running program's memory alive", command_snapshot},
    {"bench", "Measure the memory of benchmarks", command_bench},
    {"compare", "Compare two results or profiles, and fail on a regression", command_compare},
    {"inspect", "Explain a profile: runs, processes, placements, symbols and flaws", command_inspect},
    {"collect", NULL, command_collect},
    {"scan", NULL, command_scan},
    {"digest", NULL, command_digest},
};

static void print_help(FILE *out) {
    fputs(
        "Usage:\n  memtrack COMMAND [OPTION...]\n\n"
        "Finds the function behind every allocation, whether it is JavaScript, Python or native.\n\n"
        "Commands:\n",
        out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (commands[i].summary) fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs(
        "\nOptions:\n"
        "  -h, --help  Show this help; after a command, show its options and examples\n"
        "  --version   Print the version and the format versions\n"
        "\nExamples:\n"
        "  memtrack run -- node app.js\n"
        "  LD_PRELOAD=libmemtrack.so python job.py && memtrack-symbolize profile/\n"
        "  memtrack bench -o head.json -- python job.py\n"
        "  memtrack compare base.json head.json\n",
        out);
}

int main(int argc, char **argv) {
    program_init("memtrack");
    if (argc < 2) {
        print_help(stderr);
        return EXIT_ERROR;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (!strcmp(argv[1], commands[i].name)) return commands[i].run(argv + 1);
        if (commands[i].summary && !strcmp(argv[1], "help") && !g_strcmp0(argv[2], commands[i].name))
            return commands[i].run((char *[]){argv[2], "--help", NULL});
    }
    if (!strcmp(argv[1], "--version")) {
        print_version();
    } else if (g_strv_contains((const char *const[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_help(stdout);
    } else {
        say("%s is no command; `memtrack --help` lists them", argv[1]);
        return EXIT_ERROR;
    }
    return 0;
}
