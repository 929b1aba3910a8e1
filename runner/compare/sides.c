#include "runner/compare/sides.h"

#include "base/error.h"
#include "runner/results/summarise.h"

/* Two profiles are one benchmark, whatever their commands. */
#define BENCHMARK_NAME "profile"

struct side {
    const char *path;
    const char *flag, *moment; /* NULL for the whole run */
};

static bool is_folder(const char *path) { return g_file_test(path, G_FILE_TEST_IS_DIR); }

static bool check_words(char **paths, const struct moments *moments, GError **error) {
    guint count = g_strv_length(paths);
    bool has_range = moments->from || moments->to;
    if (has_range && moments->at)
        return fail(error,
                    "--at is for two profiles, and --from and --to are for one; give one or the other");
    if (has_range && count != 1)
        return fail(error, "--from and --to take one profile folder; for a moment in each of two, use --at");
    if (has_range && !moments->from)
        return fail(error, "--to needs --from, the moment to compare with, as in `--from 10s --to 60s`");
    if (count == 1 && !has_range && is_folder(paths[0]))
        return fail(error, "give a second profile, or two moments of this one, as in `--from 10s --to end`");
    if (!has_range && count != 2)
        return fail(error, "give a base and a head, as in `memtrack compare base.json head.json`");
    for (char **path = paths; *path; path++) {
        if (!g_file_test(*path, G_FILE_TEST_EXISTS)) return fail(error, "%s: %s", *path, g_strerror(errno));
        if (moments_are_given(moments) && !is_folder(*path))
            return fail(error, "%s needs a profile folder, and %s is a file; results hold no moments",
                        has_range ? "--from" : "--at", *path);
    }
    return is_folder(paths[0]) == is_folder(paths[count - 1]) ||
           fail(error, "give two results files or two profile folders, not one of each");
}

static GPtrArray *read_run(struct recorded_run *run, struct side side, GPtrArray *warnings, GError **error) {
    struct benchmark *benchmark =
        side.moment ? benchmark_from_moment(BENCHMARK_NAME, run, side.moment, warnings, error)
                    : benchmark_from_run(BENCHMARK_NAME, run, NULL, SUMMARY_OF_ALL, warnings);
    if (!benchmark) {
        g_prefix_error(error, "%s: %s %s: ", side.path, side.flag, side.moment);
        return NULL;
    }
    g_autoptr(GPtrArray) results = results_new();
    g_ptr_array_add(results, benchmark);
    return !benchmark->error || fail(error, "%s cannot be compared: %s", side.path, benchmark->error)
               ? g_steal_pointer(&results)
               : NULL;
}

/* The sides are of one profile. It is opened once, so that a run that still grows has one end. */
static bool read_profile(const struct side *sides, int count, GPtrArray **results, GError **error) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(RecordedRun) run = recorded_run_open_newest(sides->path, warnings, error);
    int done = 0;
    while (run && done < count && (results[done] = read_run(run, sides[done], warnings, error))) done++;
    for (guint i = 0; i < warnings->len; i++) say("warning: %s: %s", sides->path, (char *)warnings->pdata[i]);
    return done == count;
}

static bool read_two_moments(const char *path, const struct moments *moments, GPtrArray *results[2],
                             GError **error) {
    const struct side sides[] = {{path, "--from", moments->from},
                                 {path, "--to", moments->to ? moments->to : "end"}};
    if (!read_profile(sides, 2, results, error)) return false;
    struct benchmark *base = results[0]->pdata[0], *head = results[1]->pdata[0];
    head->is_same_run_as_base = true;
    return base->moment_ns < head->moment_ns ||
           fail(error, "--from %s is not before --to %s: they are %s and %s into the run", sides[0].moment,
                sides[1].moment, display_duration(base->moment_ns).text,
                display_duration(head->moment_ns).text);
}

static bool read_side(const char *path, const char *at, GPtrArray **results, GError **error) {
    if (is_folder(path)) return read_profile(&(struct side){path, "--at", at}, 1, results, error);
    *results = results_read(path, error);
    return *results;
}

bool sides_read(char **paths, const struct moments *moments, GPtrArray **base, GPtrArray **head,
                GError **error) {
    if (!check_words(paths, moments, error)) return false;
    GPtrArray *results[2] = {NULL, NULL};
    bool is_read = moments->from ? read_two_moments(paths[0], moments, results, error)
                                 : read_side(paths[0], moments->at, &results[0], error) &&
                                       read_side(paths[1], moments->at, &results[1], error);
    g_autoptr(GPtrArray) first = results[0], second = results[1];
    if (!is_read) return false;
    if (!second->len) return fail(error, "%s holds no benchmark, so there is nothing to judge", paths[1]);
    *base = g_steal_pointer(&first);
    *head = g_steal_pointer(&second);
    return true;
}
