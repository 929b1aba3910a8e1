#include "symbolizer/unwind/batches.h"

#include <sched.h>

#include "base/order.h"

enum { WORKERS_MAX = 7, AHEAD_FOR_EACH_THREAD = 8 };

struct batches {
    const struct profile *profile;
    struct code_table *code;
    struct stack_table *stacks;
    struct folded_stacks *folded;
    struct walker_options options;

    GArray *jobs;
    GPtrArray *by_need, *workers;
    struct decoder *own_decoder;

    GMutex lock;
    GCond changed;
    size_t next, limit; /* into `by_need` */
    unsigned running;
    bool stopping;
};

static struct decoder *new_decoder(struct batches *batches) {
    return decoder_new(batches->profile, batches->code, batches->stacks, batches->folded, batches->options);
}

/* Both are called with the lock held. */
static struct job *next_job(struct batches *batches) {
    while (batches->next < MIN(batches->limit, batches->by_need->len)) {
        struct job *job = batches->by_need->pdata[batches->next++];
        if (job->state == JOB_WAITING) return job;
    }
    return NULL;
}

static void run_or_wait(struct batches *batches, struct decoder *decoder, struct job *job) {
    if (!job) {
        g_cond_wait(&batches->changed, &batches->lock);
        return;
    }
    job->state = JOB_RUNNING;
    batches->running++;
    g_mutex_unlock(&batches->lock);
    decoder_run(decoder, job->first, job->end, &job->batch);
    g_mutex_lock(&batches->lock);
    job->state = JOB_DONE;
    batches->running--;
    g_cond_broadcast(&batches->changed);
}

static void *work(void *data) {
    struct batches *batches = data;
    struct decoder *decoder = new_decoder(batches);
    g_mutex_lock(&batches->lock);
    while (!batches->stopping) run_or_wait(batches, decoder, next_job(batches));
    g_mutex_unlock(&batches->lock);
    decoder_free(decoder);
    return NULL;
}

void batches_await(struct batches *batches, struct job *job) {
    g_mutex_lock(&batches->lock);
    batches->limit =
        MAX(batches->limit, job->order + (size_t)(batches->workers->len + 1) * AHEAD_FOR_EACH_THREAD);
    g_cond_broadcast(&batches->changed);
    while (job->state != JOB_DONE)
        run_or_wait(batches, batches->own_decoder, job->state == JOB_WAITING ? job : next_job(batches));
    g_mutex_unlock(&batches->lock);
}

void batches_skip(struct batches *batches, struct job *job) {
    g_mutex_lock(&batches->lock);
    if (job->state == JOB_WAITING) job->state = JOB_DONE;
    g_mutex_unlock(&batches->lock);
}

void batches_pause(struct batches *batches) {
    g_mutex_lock(&batches->lock);
    batches->limit = 0;
    while (batches->running) g_cond_wait(&batches->changed, &batches->lock);
    g_mutex_unlock(&batches->lock);
}

static GArray *make_jobs(const GArray *chunks) {
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(struct job));
    const struct chunk *previous = NULL;
    for (guint i = 0; i < chunks->len; i++) {
        const struct chunk *chunk = &g_array_index(chunks, struct chunk, i);
        if (chunk->header.kind != LANE_EVENTS || !chunk->copies) continue;
        bool same_stream = previous && previous->header.stream == chunk->header.stream;
        if (!same_stream || !(chunk->header.label.links & LINKED_TO_PREVIOUS) ||
            chunk->header.sequence != previous->header.sequence + 1)
            g_array_append_vals(jobs, &(struct job){.first = chunk, .starts_stream = !same_stream}, 1);
        g_array_index(jobs, struct job, jobs->len - 1).end = chunk + chunk->copies;
        previous = chunk;
    }
    return jobs;
}

static int by_first_time(const void *a, const void *b) {
    uint64_t x = (*(struct job *const *)a)->first->header.label.first_ticks;
    uint64_t y = (*(struct job *const *)b)->first->header.label.first_ticks;
    return ORDER(x, y);
}

/* Older versions of GLib count processors that this process may not run on. */
static guint usable_processors(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? g_get_num_processors()
                                                          : (guint)CPU_COUNT(&allowed);
}

struct batches *batches_new(const struct profile *profile, struct code_table *code,
                            struct stack_table *stacks, struct walker_options options) {
    struct batches *batches = g_new(struct batches, 1);
    *batches = (struct batches){.profile = profile,
                                .code = code,
                                .stacks = stacks,
                                .folded = folded_stacks_new(profile),
                                .options = options,
                                .jobs = make_jobs(profile->index.chunks),
                                .by_need = g_ptr_array_new(),
                                .workers = g_ptr_array_new()};
    for (guint i = 0; i < batches->jobs->len; i++) {
        struct job *job = &g_array_index(batches->jobs, struct job, i);
        if (!job->starts_stream) job[-1].next_in_stream = job;
        g_ptr_array_add(batches->by_need, job);
    }
    g_ptr_array_sort(batches->by_need, by_first_time);
    for (guint i = 0; i < batches->by_need->len; i++) ((struct job *)batches->by_need->pdata[i])->order = i;

    g_mutex_init(&batches->lock);
    g_cond_init(&batches->changed);
    batches->own_decoder = new_decoder(batches);
    for (guint i = 1; i < MIN(usable_processors(), batches->jobs->len) && i <= WORKERS_MAX; i++) {
        GThread *worker = g_thread_try_new("unwind", work, batches, NULL);
        if (worker) g_ptr_array_add(batches->workers, worker);
    }
    return batches;
}

void batches_free(struct batches *batches) {
    g_mutex_lock(&batches->lock);
    batches->stopping = true;
    g_cond_broadcast(&batches->changed);
    g_mutex_unlock(&batches->lock);
    for (guint i = 0; i < batches->workers->len; i++) g_thread_join(batches->workers->pdata[i]);
    for (guint i = 0; i < batches->jobs->len; i++)
        batch_deinit(&g_array_index(batches->jobs, struct job, i).batch);
    decoder_free(batches->own_decoder);
    folded_stacks_free(batches->folded);
    g_cond_clear(&batches->changed);
    g_mutex_clear(&batches->lock);
    g_ptr_array_unref(batches->workers);
    g_ptr_array_unref(batches->by_need);
    g_array_unref(batches->jobs);
    g_free(batches);
}

GArray *batches_jobs(struct batches *batches) { return batches->jobs; }

struct job *batches_in_order(struct batches *batches, guint index) {
    return batches->by_need->pdata[index];
}
