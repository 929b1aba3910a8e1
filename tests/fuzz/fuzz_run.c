/* A whole run, from its files to every report. */
#include "symbolizer/analysis/whole_run.h"
#include "symbolizer/profile/harvest.h"
#include "symbolizer/profile/open.h"
#include "tests/fuzz/run_script.h"
#include "tests/fuzz/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *folder = scratch_reset();
    struct analysis_options options;
    struct profile *profile = run_script_open(cursor_over(data, size), folder, &options);
    if (!profile) return 0;
    struct module_store *store = module_store_new(folder, NULL);
    profile_harvest(profile, store);
    struct result *result = analyse(profile, store, &options, NULL);
    module_store_free(store);
    profile_free(profile);
    if (!result) return 0;
    write_every_report(result, size % METRIC_COUNT);
    result_free(result);
    return 0;
}
