#include "symbolizer/analysis/own_peaks.h"

#include "base/wide_keys.h"

struct tally {
    uint64_t live, peak;
    uint64_t peak_serial; /* of the change that made the peak */
};

/* The run, a pid or a tid. */
struct group {
    struct tally all, of[MEMORY_KIND_COUNT];
    struct peak_steps steps;
};

struct followed_site {
    uint64_t live, serial; /* of its last change */
    struct group *groups[SCOPE_COUNT];
    enum memory_kind counted_as; /* heap or mapped */
    bool is_objects, is_inner;
};

struct own_peaks {
    const struct roster *roster;
    const struct accounts *accounts;
    GArray *sites;      /* struct followed_site */
    GHashTable *by_ids; /* the groups, by pid and tid in one key */
    GPtrArray *groups;
    uint64_t serial;
};

struct own_peaks *own_peaks_new(const struct roster *roster, const struct accounts *accounts) {
    struct own_peaks *peaks = g_new(struct own_peaks, 1);
    *peaks = (struct own_peaks){roster,
                                accounts,
                                g_array_new(FALSE, FALSE, sizeof(struct followed_site)),
                                wide_key_table_new(),
                                g_ptr_array_new_with_free_func(g_free),
                                0};
    return peaks;
}

void own_peaks_free(struct own_peaks *peaks) {
    g_array_unref(peaks->sites);
    g_hash_table_unref(peaks->by_ids);
    g_ptr_array_unref(peaks->groups);
    g_free(peaks);
}

static struct group *new_group(struct own_peaks *peaks, uint32_t pid, uint32_t tid) {
    struct group *group = g_new0(struct group, 1);
    group->steps = (struct peak_steps){.pid = pid, .tid = tid};
    g_ptr_array_add(peaks->groups, group);
    return group;
}

static struct group *group_of(struct own_peaks *peaks, uint32_t pid, uint32_t tid) {
    void *key = (void *)((uint64_t)pid << 32 | tid);
    struct group *group = g_hash_table_lookup(peaks->by_ids, key);
    if (!group) g_hash_table_insert(peaks->by_ids, key, group = new_group(peaks, pid, tid));
    return group;
}

static void follow_next_site(struct own_peaks *peaks) {
    const struct account *account = account_at(peaks->accounts, peaks->sites->len);
    const struct profile_thread *thread = peaks->roster->threads->pdata[account->site.thread];
    uint32_t pid = thread->process->pid;
    /* What has lost its metadata has no ids, and must not count twice in the group above it. */
    struct followed_site site = {
        .groups = {group_of(peaks, 0, 0), group_of(peaks, pid ? pid : UINT32_MAX, 0),
                   group_of(peaks, pid, thread->tid ? thread->tid : UINT32_MAX)},
        .counted_as = account->site.memory == MEMORY_HEAP ? MEMORY_HEAP : MEMORY_MAPPED,
        .is_objects = account->site.memory == MEMORY_OBJECTS,
        .is_inner = is_inner(peaks->accounts, account)};
    g_array_append_val(peaks->sites, site);
}

static inline void save_shares(const struct followed_site *site, struct site_shares *shares) {
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        const struct group *group = site->groups[scope];
        uint64_t *peak = shares->peak[scope];
        if (group->all.peak_serial >= site->serial) peak[AMONG_ALL] = site->live;
        if (group->of[site->counted_as].peak_serial >= site->serial) peak[AMONG_KIND] = site->live;
        if (site->is_objects && group->of[MEMORY_OBJECTS].peak_serial >= site->serial)
            peak[AMONG_OBJECTS] = site->live;
    }
}

static inline void add(struct tally *tally, uint64_t change, uint64_t serial, uint8_t step,
                       uint8_t *peak_step) {
    if ((tally->live += change) <= tally->peak) return;
    tally->peak = tally->live;
    tally->peak_serial = serial;
    *peak_step = step;
}

/* `change` wraps. */
static inline void apply(struct own_peaks *peaks, uint32_t index, uint64_t change, uint8_t step,
                         struct site_shares *shares) {
    struct followed_site *site = &g_array_index(peaks->sites, struct followed_site, index);
    save_shares(site, shares);
    uint64_t serial = site->serial = ++peaks->serial;
    site->live += change;
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        struct group *group = site->groups[scope];
        if (site->is_objects)
            add(&group->of[MEMORY_OBJECTS], change, serial, step, &group->steps.of[MEMORY_OBJECTS]);
        if (site->is_inner) continue;
        add(&group->all, change, serial, step, &group->steps.all);
        add(&group->of[site->counted_as], change, serial, step, &group->steps.of[site->counted_as]);
    }
}

void own_peaks_allocated(struct own_peaks *peaks, uint32_t site, uint64_t bytes, uint8_t step,
                         struct site_shares *shares) {
    while (G_UNLIKELY(site >= peaks->sites->len)) follow_next_site(peaks);
    shares->allocated += bytes;
    apply(peaks, site, bytes, step, shares);
}

void own_peaks_released(struct own_peaks *peaks, uint32_t site, uint64_t bytes, struct site_shares *shares) {
    apply(peaks, site, -bytes, 0, shares);
}

void own_peaks_finish(struct own_peaks *peaks, struct history *history) {
    for (guint i = 0; i < peaks->sites->len; i++)
        save_shares(&g_array_index(peaks->sites, struct followed_site, i),
                    &g_array_index(history->details, struct site_details, i).shares);
    history->own_peaks = g_array_new(FALSE, FALSE, sizeof(struct peak_steps));
    for (guint i = 0; i < peaks->groups->len; i++)
        g_array_append_val(history->own_peaks, ((struct group *)peaks->groups->pdata[i])->steps);
}
