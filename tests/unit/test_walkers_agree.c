/* Unwinds the saved stacks of real programs in three ways, and compares them allocation by allocation. */
#include <check.h>
#include <stdlib.h>

#include "symbolizer/profile/open.h"
#include "symbolizer/unwind/arch/libunwind_target.h"
#include "symbolizer/unwind/batches.h"
#include "tests/unit/suite.h"

static const struct program {
    const char *command; /* for the shell; $0 is the build folder */
    uint64_t stacks_min;
} programs[] = {
    {"\"$0\"/samples/two_phases", 2},
    {"\"$0\"/samples/mapped_twice", 2},
    {"\"$0\"/samples/threads", 100},
    {"sed -nE 's/(a|b)+.*\\.h/\\1/p' Makefile preload/*/*.c | sort", 1000},
    {"echo 'int f(int x) { return x * x; }' | cc -O1 -S -xc - -o /dev/null", 5000},
};

static void run_shell(const char *script, const char *argument, char **environment) {
    int status;
    const char *arguments[] = {"/bin/sh", "-c", script, argument, NULL};
    ck_assert(g_spawn_sync(NULL, (char **)arguments, environment, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL,
                           NULL, NULL, &status, NULL));
    ck_assert_int_eq(status, 0);
}

static char *record(const char *command) {
    char *folder = g_dir_make_tmp("memtrack-XXXXXX", NULL);
    g_autofree char *build = realpath(getenv("MEMTRACK_BUILD") ? getenv("MEMTRACK_BUILD") : "build", NULL);
    g_autofree char *library = g_build_filename(build, "libmemtrack.so", NULL);
    g_auto(GStrv) environment = g_environ_setenv(
        g_environ_setenv(g_get_environ(), "LD_PRELOAD", library, TRUE), "MEMTRACK_OUTPUT", folder, TRUE);
    environment = g_environ_setenv(environment, "MEMTRACK_KEEP_RAW", "1", TRUE);
    run_shell(command, build, environment);
    return folder;
}

/* The stack of each allocation, in the order of the chunks. */
static GArray *stacks_by(struct profile *profile, struct code_table *code, struct stack_table *table,
                         struct walker_options options) {
    GArray *stacks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct batches *batches = batches_new(profile, code, table, options);
    for (guint i = 0; i < batches_jobs(batches)->len; i++) {
        struct job *job = &g_array_index(batches_jobs(batches), struct job, i);
        batches_await(batches, job);
        for (size_t e = 0; e < job->batch.count; e++)
            if (job->batch.events[e].type == RECORD_ALLOCATE)
                g_array_append_val(stacks, job->batch.events[e].stack);
    }
    batches_free(batches);
    return stacks;
}

START_TEST(cached_rules_agree_with_libunwind_and_with_a_whole_walk) {
    g_autofree char *folder = record(programs[_i].command),
                    *run = g_build_filename(folder, RUNS_FOLDER, "1", NULL);
    profile_await_collector(run);
    run_shell("rm -f \"$0\"/" FOLDED_FILE_PREFIX "*", run, NULL);
    struct profile *profile = profile_open(run, NULL);
    ck_assert_ptr_nonnull(profile);
    struct module_store *store = module_store_new(folder, NULL);
    struct code_table *code = code_table_new(profile, store, NULL, profile->warnings);
    struct stack_table *table = stack_table_new();

    g_autoptr(GArray) fast = stacks_by(profile, code, table, (struct walker_options){0});
    ck_assert_uint_ge(fast->len, programs[_i].stacks_min);
    for (uint32_t id = 1; id < stack_table_count(table); id++)
        ck_assert_uint_lt(stack_table_nodes(table)[id].location, MARKER_FIRST);
    for (int only_libunwind = 0; only_libunwind <= (profile->control.machine == LIBUNWIND_MACHINE);
         only_libunwind++) {
        struct walker_options options = {.only_libunwind = only_libunwind, .whole_stack_each_time = true};
        g_autoptr(GArray) slow = stacks_by(profile, code, table, options);
        ck_assert_uint_eq(slow->len, fast->len);
        ck_assert_int_eq(memcmp(slow->data, fast->data, fast->len * sizeof(uint32_t)), 0);
    }
    stack_table_free(table);
    code_table_free(code);
    module_store_free(store);
    profile_free(profile);
    run_shell("rm -rf \"$0\"", folder, NULL);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("walkers_agree");
    tcase_set_timeout(tests, 300);
    tcase_add_loop_test(tests, cached_rules_agree_with_libunwind_and_with_a_whole_walk, 0,
                        G_N_ELEMENTS(programs));
    return run_suite("walkers_agree", tests);
}
