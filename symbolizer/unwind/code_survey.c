#include "symbolizer/unwind/code_survey.h"

#include "symbolizer/profile/jit_files.h"
#include "symbolizer/unwind/batches.h"

struct survey {
    const struct profile *profile;
    GPtrArray *needed;
    struct code_table *code;
    struct stack_table *stacks;
    GArray *noted; /* by stack: for which process and step it was last */
};

static void note_stack(struct survey *survey, const struct profile_process *process, uint32_t stack,
                       uint64_t ticks) {
    struct needed_code *needed = survey->needed->pdata[process->index];
    uint64_t ns = timebase_ns(&survey->profile->timebase, ticks);
    uint32_t mark = (process->index + 1) << 8 | needed_code_step(needed, ns);
    if (stack >= survey->noted->len) g_array_set_size(survey->noted, stack + 1);
    while (stack && g_array_index(survey->noted, uint32_t, stack) != mark) {
        g_array_index(survey->noted, uint32_t, stack) = mark;
        struct stack_node node = stack_table_node(survey->stacks, stack);
        const struct location *location =
            node.location < MARKER_FIRST ? code_table_look_up(survey->code, node.location) : NULL;
        if (location && !location->path) needed_code_add(needed, location->address, ns);
        stack = node.parent;
    }
}

/* A forked child runs its parent's code. */
static void note_events(struct survey *survey, const struct profile_process *process,
                        const struct decoded_event *first, const struct decoded_event *end) {
    for (uint64_t forked_at = 0; process; forked_at = process->forked_at, process = process->forked_from)
        for (const struct decoded_event *event = first; event < end && survey->needed->pdata[process->index];
             event++)
            if (event->stack) note_stack(survey, process, event->stack, forked_at ? forked_at : event->ticks);
}

static void note_run(struct survey *survey) {
    const struct run_control *control = &survey->profile->control;
    struct walker_options options = {
        .mode = control->unwind, .sampled = control->sample_bytes, .is_early = true};
    struct batches *batches = batches_new(survey->profile, survey->code, survey->stacks, options);
    for (guint j = 0; j < batches_jobs(batches)->len; j++) {
        struct job *job = batches_in_order(batches, j);
        batches_await(batches, job);
        for (size_t s = 0, first = 0; s < job->batch.spans->len; s++) {
            struct event_span span = g_array_index(job->batch.spans, struct event_span, s);
            note_events(survey, profile_process(survey->profile, span.process), job->batch.events + first,
                        job->batch.events + span.end);
            first = span.end;
        }
        batch_deinit(&job->batch);
    }
    batches_free(batches);
}

GPtrArray *code_survey(const struct profile *profile, struct module_store *store) {
    g_autoptr(GPtrArray) needed = g_ptr_array_new_with_free_func((GDestroyNotify)needed_code_free);
    bool any = false;
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        bool is_thinned = runtimes_that_folds(process) && jit_files_are_large(profile, process);
        g_ptr_array_add(
            needed, is_thinned
                        ? needed_code_new(
                              timebase_ns(&profile->timebase, process->started_at),
                              timebase_ns(&profile->timebase,
                                          MIN(profile->last_metadata_ticks,
                                              process->end == END_UNSEEN ? UINT64_MAX : process->ended_at)))
                        : NULL);
        any |= is_thinned;
    }
    if (!any) return NULL;
    g_autoptr(GArray) noted = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    struct survey survey = {profile, needed, code_table_new_unnamed(profile, store), stack_table_new(),
                            noted};
    note_run(&survey);
    stack_table_free(survey.stacks);
    code_table_free(survey.code);
    return g_steal_pointer(&needed);
}
