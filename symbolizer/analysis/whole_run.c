#include "symbolizer/analysis/whole_run.h"

#include "base/error.h"
#include "base/figures.h"

static struct analysis *start(const struct profile *profile, struct module_store *store,
                              struct analysis_options options, GError **error) {
    if (!profile->index.digested_until) return analysis_new(profile, store, &options, error);
    options.with_history = true;
    g_autoptr(GBytes) saved = chunk_index_checkpoint(&profile->index);
    return analysis_restore(profile, store, &options, saved, error);
}

GBytes *analysis_digest(const struct profile *profile, struct module_store *store, uint64_t until,
                        GHashTable *first_needed, GError **error) {
    /* Steps that only ever double are joined without blurring. */
    uint64_t step_ns = UINT64_C(1) << g_bit_storage(profile_ns_since_start(profile, until) / HISTORY_STEPS);
    struct analysis *analysis = start(
        profile, store,
        (struct analysis_options){.with_history = true, .history_ns = HISTORY_STEPS * step_ns - 1}, error);
    if (!analysis) return NULL;
    analysis_advance(analysis, until);
    GBytes *saved = analysis_save(analysis);
    analysis_list_needed(analysis, first_needed);
    analysis_free(analysis);
    return saved;
}

/* A checkpoint has counted everything, and cannot be taken apart again. */
static bool fits_checkpoint(const struct analysis_options *options) {
    return !options->memory && !options->pid && !options->thread && !options->region && !options->from_ns &&
           !options->to_ns && !options->keeps_pages_whole;
}

struct result *analyse(const struct profile *profile, struct module_store *store,
                       const struct analysis_options *given, GError **error) {
    struct analysis_options options = *given;
    if (options.last_ns) options.from_ns = instant_ns_before_end(options.last_ns, profile, options.pid);
    uint64_t digested = profile->index.digested_until,
             digested_ns = digested ? profile_ns_since_start(profile, digested) + 1 : 0;
    struct figure held = display_duration(digested_ns);
    if (digested && ((options.to_ns && options.to_ns <= digested_ns) ||
                     (options.at.kind && instant_ticks(options.at, profile, options.pid) < digested)))
        return fail(error,
                    "the first %s of this run are no longer held in detail, because of its limit on size",
                    held.text),
               NULL;

    g_autoptr(GError) damage = NULL;
    bool is_whole = !digested || fits_checkpoint(&options);
    struct analysis *analysis = is_whole ? start(profile, store, options, digested ? &damage : error) : NULL;
    bool is_cut = digested && !analysis && options.from_ns < digested_ns;
    if (is_cut) options.from_ns = digested_ns;
    if (digested && !analysis) analysis = analysis_new(profile, store, &options, error);
    if (!analysis) return NULL;
    analysis_advance(analysis, UINT64_MAX);
    struct result *result = analysis_finish(analysis);
    if (damage) warn(result->warnings, "The run's digest cannot be used: %s.", damage->message);
    if (is_cut) {
        warn(result->omissions,
             "The first %s of this run are no longer held in detail, so this counts only what was allocated "
             "after them.",
             held.text);
        warn(result->warnings, "%s", (char *)result->omissions->pdata[result->omissions->len - 1]);
    } else if (digested && is_whole && !damage) {
        warn(result->warnings,
             "To keep its size, the first %s of this run are held only as sums. `resident` is from after "
             "them.",
             held.text);
    }
    return result;
}
