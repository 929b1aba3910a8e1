#include "symbolizer/analysis/accounts.h"

#include "base/wide_keys.h"

void accounts_init(struct accounts *accounts) {
    *accounts = (struct accounts){
        .sites = g_array_new(FALSE, FALSE, sizeof(struct account)),
        .processes = g_array_new(FALSE, TRUE, sizeof(struct process_account)),
        .in_window = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .index = wide_key_table_new(),
        .first_of_stack = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
    };
}

void accounts_deinit(struct accounts *accounts) {
    g_array_unref(accounts->sites);
    g_array_unref(accounts->processes);
    g_array_unref(accounts->in_window);
    g_hash_table_unref(accounts->index);
    g_array_unref(accounts->first_of_stack);
}

uint32_t accounts_add_site(struct accounts *accounts, uint32_t stack, uint32_t thread, uint32_t process,
                           enum memory_kind memory) {
    if (stack >= accounts->first_of_stack->len) g_array_set_size(accounts->first_of_stack, stack + 1024);
    uint32_t *first = &g_array_index(accounts->first_of_stack, uint32_t, stack), site = accounts->sites->len;
    if (*first) {
        void *key = (void *)((uint64_t)thread << 32 | stack << 2 | memory), *known;
        if (g_hash_table_lookup_extended(accounts->index, key, NULL, &known)) return GPOINTER_TO_UINT(known);
        g_hash_table_insert(accounts->index, key, GUINT_TO_POINTER(site));
    } else {
        *first = site + 1;
    }
    if (process >= accounts->processes->len) g_array_set_size(accounts->processes, process + 1);
    struct account account = {.site = {.node = stack, .thread = thread, .memory = memory},
                              .process = process};
    g_array_append_val(accounts->sites, account);
    return site;
}

void accounts_end_window(struct accounts *accounts) {
    for (guint i = 0; i < accounts->in_window->len; i++) {
        struct account *account = account_at(accounts, g_array_index(accounts->in_window, uint32_t, i));
        account->site.value[METRIC_LEAKED] += account->live;
        account->in_window = false;
        if (is_inner(accounts, account))
            accounts_release_inner(accounts, account, account->live);
        else
            accounts_release(accounts, account, account->live);
    }
    g_array_set_size(accounts->in_window, 0);
    accounts->window++;
}

void accounts_fix_peak(struct accounts *accounts) {
    accounts->peak_serial++;
    accounts->peak = accounts->live - MIN(accounts->live, accounts->older_freed);
    accounts->peak_to_beat = UINT64_MAX;
    for (guint i = 0; i < accounts->processes->len; i++) {
        struct process_account *process = &g_array_index(accounts->processes, struct process_account, i);
        process->fixed_peak = process->live;
    }
}

void accounts_close(struct accounts *accounts) {
    for (guint i = 0; i < accounts->sites->len; i++) account_save_share(accounts, account_at(accounts, i));
}

static void checkpoint_site(struct accounts *accounts, struct checkpoint *checkpoint, uint32_t index) {
    struct account account = checkpoint->restoring ? (struct account){0} : *account_at(accounts, index);
    struct site *site = &account.site;
    site->node = checkpoint_index(checkpoint, NUMBER_OF_STACK, site->node);
    site->thread = checkpoint_index(checkpoint, NUMBER_OF_THREAD, site->thread);
    account.process = checkpoint_index(checkpoint, NUMBER_OF_PROCESS, account.process);
    CHECKPOINT_FIELD(checkpoint, site->memory);
    CHECKPOINT_FIELD(checkpoint, site->stands_for_pages);
    for (int metric = 0; metric < METRIC_COUNT; metric++) CHECKPOINT_FIELD(checkpoint, site->value[metric]);
    CHECKPOINT_FIELD(checkpoint, account.in_window);
    CHECKPOINT_FIELD(checkpoint, account.live);
    CHECKPOINT_FIELD(checkpoint, account.peak_serial);
    if (!checkpoint->restoring || !checkpoint_require(checkpoint, site->memory < MEMORY_KIND_COUNT)) return;
    uint32_t added = accounts_site(accounts, site->node, site->thread, account.process, site->memory);
    if (!checkpoint_require(checkpoint, added == index)) return;
    *account_at(accounts, index) = account;
    if (account.in_window) g_array_append_val(accounts->in_window, index);
}

void accounts_checkpoint(struct accounts *accounts, struct checkpoint *checkpoint) {
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, accounts->sites->len); i < count; i++)
        checkpoint_site(accounts, checkpoint, i);
    checkpoint->site_count = accounts->sites->len;
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, accounts->processes->len); i < count; i++) {
        uint32_t index = checkpoint_index(checkpoint, NUMBER_OF_PROCESS, i);
        if (index >= accounts->processes->len) g_array_set_size(accounts->processes, index + 1);
        struct process_account *process = &g_array_index(accounts->processes, struct process_account, index);
        CHECKPOINT_FIELD(checkpoint, process->live);
        CHECKPOINT_FIELD(checkpoint, process->peak);
        CHECKPOINT_FIELD(checkpoint, process->fixed_peak);
    }
    CHECKPOINT_FIELD(checkpoint, accounts->live);
    CHECKPOINT_FIELD(checkpoint, accounts->peak);
    CHECKPOINT_FIELD(checkpoint, accounts->peak_to_beat);
    CHECKPOINT_FIELD(checkpoint, accounts->peak_serial);
    CHECKPOINT_FIELD(checkpoint, accounts->window);
    CHECKPOINT_FIELD(checkpoint, accounts->older_freed);
}
