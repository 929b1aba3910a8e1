#include "runner/bench/objects_round.h"

#include <inttypes.h>

#include "base/escape.h"
#include "common/settings.h"

#define OBJECTS_VARIABLE "MEMTRACK_OBJECTS"
#define HARDLY_EVER "1g"
#define WIDEST_INTERVAL "1k"

char **objects_round_environment_of_others(char **environment) {
    const char *given = g_environ_getenv(environment, OBJECTS_VARIABLE);
    struct settings settings = {.object_sample_bytes = !given || !*given};
    for (const struct setting *setting = setting_table; given && setting->variable; setting++)
        if (!strcmp(setting->variable, OBJECTS_VARIABLE)) setting->parse(given, &settings);
    /* `off` stays, and so does a bad value, for the recording to refuse. */
    return g_environ_setenv(g_strdupv(environment), OBJECTS_VARIABLE, HARDLY_EVER,
                            settings.object_sample_bytes != 0);
}

static void take_figure(struct benchmark *benchmark, struct benchmark *census, uint64_t widest_interval) {
    benchmark->lacks[FIGURE_OBJECTS] = false;
    benchmark->value[FIGURE_OBJECTS] = benchmark->least[FIGURE_OBJECTS] = benchmark->most[FIGURE_OBJECTS] =
        census->value[FIGURE_OBJECTS];
    benchmark->methods[FIGURE_OBJECTS] = g_strdup_printf(
        "the most live at once, with samples at most %" PRIu64 " bytes apart", widest_interval);
    benchmark_copy_places(benchmark, census, FIGURE_OBJECTS, FIGURE_OBJECTS + 1);
}

static bool needs_figure(const struct benchmark *benchmark) {
    return benchmark->has_objects && !benchmark->error;
}

void objects_round_run(const struct target *target, char **environment, GPtrArray *results, guint first,
                       GPtrArray *warnings) {
    g_autofree char *name = escape_utf8(target->name);
    bool is_needed = false, has_whole = false;
    for (guint i = first; i < results->len; i++) {
        const struct benchmark *benchmark = results->pdata[i];
        is_needed |= needs_figure(benchmark);
        has_whole |= !strcmp(benchmark->name, name);
    }
    if (!is_needed) return;
    const char *given = g_environ_getenv(environment, OBJECTS_VARIABLE);
    g_auto(GStrv) settings =
        g_environ_setenv(g_strdupv(environment), OBJECTS_VARIABLE, WIDEST_INTERVAL, !given || !*given);
    settings = g_environ_setenv(settings, "MEMTRACK_SAMPLE", HARDLY_EVER, TRUE);
    settings = g_environ_unsetenv(settings, "MEMTRACK_RETAINERS");
    /* Only a suite has no result of its own name, and what it does between its benchmarks needs no census. */
    struct target known = *target;
    if (!has_whole) known.harness = HARNESS_CODSPEED;
    g_autoptr(GPtrArray) round = round_run(&known, settings, SUMMARY_OF_CENSUS, warnings);
    const char *failure = ((struct benchmark *)round->pdata[0])->error;
    for (guint i = first; i < results->len; i++) {
        struct benchmark *benchmark = results->pdata[i], *census = results_find(round, benchmark->name);
        if (!needs_figure(benchmark)) continue;
        const char *why = census ? census->error : failure ? failure : "it did not run";
        if (why)
            benchmark->error = g_strdup_printf(
                "%s in the round that measures objects, which is slower than the others; --objects off "
                "leaves it out",
                why);
        else if (census->has_objects)
            take_figure(benchmark, census, settings_read(settings, NULL).object_sample_bytes);
    }
}
