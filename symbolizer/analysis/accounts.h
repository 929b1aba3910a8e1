/*
 * The metrics for each site and each process. One pass finds the peak and each site's share of it: a
 * site saves its live bytes when it first changes after a new peak.
 */
#pragma once

#include "symbolizer/analysis/charge.h"
#include "symbolizer/analysis/checkpoint.h"
#include "symbolizer/analysis/result.h"

struct account {
    struct site site; /* its node is an id in the stack table */
    uint32_t process;
    bool in_window;     /* it has allocated in the present one */
    bool has_addresses; /* its objects are among the live blocks; only resident memory asks */
    uint64_t live;
    uint64_t peak_serial; /* of the peak that its share belongs to */
};

struct process_account {
    uint64_t live, peak, fixed_peak;
};

struct accounts {
    GArray *sites;     /* struct account */
    GArray *processes; /* struct process_account, by index */
    GHashTable *index; /* the sites that are not the first of their stack */
    GArray *first_of_stack;
    uint64_t live, peak, peak_serial;
    uint64_t peak_to_beat;  /* the peak, or UINT64_MAX once it is fixed */
    bool objects_are_inner; /* their sites have a share of the peak, but do not add to it */
    uint32_t window;
    GArray *in_window;    /* sites */
    uint64_t older_freed; /* in this window, of what was live at its start; the peak is counted above that */
};

void accounts_init(struct accounts *accounts);
void accounts_deinit(struct accounts *accounts);
void accounts_checkpoint(struct accounts *accounts, struct checkpoint *checkpoint);

uint32_t accounts_add_site(struct accounts *accounts, uint32_t stack, uint32_t thread, uint32_t process,
                           enum memory_kind memory);
/* Counts what the window allocated and left live as leaked, and goes on to the next. */
void accounts_end_window(struct accounts *accounts);
/* Makes what is live now the peak, for good. */
void accounts_fix_peak(struct accounts *accounts);
/* Brings every site's share of the peak up to date. */
void accounts_close(struct accounts *accounts);

static inline struct account *account_at(const struct accounts *accounts, uint32_t site) {
    return &g_array_index(accounts->sites, struct account, site);
}

static inline uint32_t accounts_site(struct accounts *accounts, uint32_t stack, uint32_t thread,
                                     uint32_t process, enum memory_kind memory) {
    uint32_t first =
        stack < accounts->first_of_stack->len ? g_array_index(accounts->first_of_stack, uint32_t, stack) : 0;
    const struct site *site = first ? &account_at(accounts, first - 1)->site : NULL;
    if (G_LIKELY(site && site->thread == thread && site->memory == memory)) return first - 1;
    return accounts_add_site(accounts, stack, thread, process, memory);
}

static inline void account_save_share(const struct accounts *accounts, struct account *account) {
    if (account->peak_serial == accounts->peak_serial) return;
    account->peak_serial = accounts->peak_serial;
    account->site.value[METRIC_PEAK] = account->live;
}

static inline bool accounts_peak_is_fixed(const struct accounts *accounts) {
    return accounts->peak_to_beat == UINT64_MAX;
}

static inline bool is_inner(const struct accounts *accounts, const struct account *account) {
    return account->site.memory == MEMORY_OBJECTS && accounts->objects_are_inner &&
           !account->site.stands_for_pages;
}

/* The kind of memory that it counts as. Objects that are not inner stand where their pages would. */
static inline enum memory_kind counted_as(const struct accounts *accounts, const struct account *account) {
    return account->site.memory == MEMORY_OBJECTS && !is_inner(accounts, account) ? MEMORY_MAPPED
                                                                                  : account->site.memory;
}

static inline void accounts_release_inner(struct accounts *accounts, struct account *account,
                                          uint64_t bytes) {
    account_save_share(accounts, account);
    account->live -= bytes;
}

static inline void accounts_release(struct accounts *accounts, struct account *account, uint64_t bytes) {
    accounts_release_inner(accounts, account, bytes);
    accounts->live -= bytes;
    g_array_index(accounts->processes, struct process_account, account->process).live -= bytes;
}

/* Returns the account that it was charged to, if that was in the present window. */
static inline struct account *accounts_free(struct accounts *accounts, struct charge charge, uint64_t bytes) {
    if (G_UNLIKELY(charge.site >= OUTSIDE_SITE || charge.window != accounts->window)) {
        if (charge.site != NO_SITE) accounts->older_freed += bytes;
        return NULL;
    }
    struct account *account = account_at(accounts, charge.site);
    if (G_UNLIKELY(is_inner(accounts, account)))
        accounts_release_inner(accounts, account, bytes);
    else
        accounts_release(accounts, account, bytes);
    return account;
}

static inline struct account *accounts_allocate_inner(struct accounts *accounts, uint32_t site,
                                                      uint64_t bytes) {
    struct account *account = account_at(accounts, site);
    if (G_UNLIKELY(!account->in_window)) g_array_append_val(accounts->in_window, site);
    account->in_window = true;
    account_save_share(accounts, account);
    account->live += bytes;
    return account;
}

static inline void accounts_allocate(struct accounts *accounts, uint32_t site, uint64_t bytes) {
    struct account *account = accounts_allocate_inner(accounts, site, bytes);
    if (!account->site.stands_for_pages) account->site.value[METRIC_ALLOCATED] += bytes;
    struct process_account *process =
        &g_array_index(accounts->processes, struct process_account, account->process);
    process->live += bytes;
    process->peak = MAX(process->peak, process->live);
    accounts->live += bytes;
    uint64_t above_start =
        accounts->live > accounts->older_freed ? accounts->live - accounts->older_freed : 0;
    if (above_start <= accounts->peak_to_beat) return;
    accounts->peak_serial++;
    accounts->peak = accounts->peak_to_beat = above_start;
}
