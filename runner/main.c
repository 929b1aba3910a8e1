/* The `memtrack` command. */
#include <locale.h>

#include "runner/collector/collector.h"
#include "runner/commands.h"
#include "symbolizer/base/error.h"
#include "symbolizer/version.h"

static int command_collect(char **arguments) {
    g_autoptr(GError) error = NULL;
    if (arguments[1] && !arguments[2] && collect(arguments[1], 0, &error)) return 0;
    say("%s", error ? error->message : "collect takes a run's folder; the library starts it by itself");
    return EXIT_ERROR;
}

static const struct command {
    const char *name, *summary;
    int (*run)(char **arguments);
} commands[] = {
    {"run", "Record a command, then report on it", command_run},
    {"bench", "Measure the memory of benchmarks", command_bench},
    {"compare", "Compare two results or profiles, and fail on a regression", command_compare},
    {"inspect", "Explain a profile: runs, processes, placements, symbols and flaws", command_inspect},
    {"collect", NULL, command_collect},
};

static void print_help(FILE *out) {
    fputs("Usage: memtrack COMMAND [options]\n\nCommands:\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (commands[i].summary) fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`memtrack COMMAND --help` has the options and examples.\n", out);
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "");
    g_set_prgname("memtrack");
    if (argc < 2) {
        print_help(stderr);
        return EXIT_ERROR;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (!strcmp(argv[1], commands[i].name)) return commands[i].run(argv + 1);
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
