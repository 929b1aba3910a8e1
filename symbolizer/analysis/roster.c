#include "symbolizer/analysis/roster.h"

#include "base/wide_keys.h"

void roster_init(struct roster *roster, const struct profile *profile) {
    *roster = (struct roster){profile, g_ptr_array_new(), g_ptr_array_new(),
                              g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              g_hash_table_new_full(wide_key_hash, NULL, NULL, g_free)};
    g_ptr_array_extend(roster->processes, profile->processes, NULL, NULL);
    g_ptr_array_extend(roster->threads, profile->threads, NULL, NULL);
}

void roster_deinit(struct roster *roster) {
    g_ptr_array_unref(roster->processes);
    g_ptr_array_unref(roster->threads);
    g_hash_table_unref(roster->stand_in_processes);
    g_hash_table_unref(roster->stand_in_threads);
}

const struct profile_process *roster_process(struct roster *roster, uint32_t id) {
    struct profile_process *process = profile_process(roster->profile, id);
    if (!process) process = g_hash_table_lookup(roster->stand_in_processes, GUINT_TO_POINTER(id));
    if (process) return process;
    process = g_new(struct profile_process, 1);
    *process =
        (struct profile_process){.id = id, .index = roster->processes->len, .command = UNKNOWN_COMMAND};
    g_ptr_array_add(roster->processes, process);
    g_hash_table_insert(roster->stand_in_processes, GUINT_TO_POINTER(id), process);
    return process;
}

const struct profile_thread *roster_thread(struct roster *roster, uint32_t process_id, uint32_t serial) {
    const struct profile_process *process = roster_process(roster, process_id);
    void *key = (void *)((uint64_t)process_id << 32 | serial);
    struct profile_thread *thread = process->threads ? profile_thread(process, serial) : NULL;
    if (!thread) thread = g_hash_table_lookup(roster->stand_in_threads, key);
    if (thread) return thread;
    thread = g_new(struct profile_thread, 1);
    *thread = (struct profile_thread){
        .process = process, .index = roster->threads->len, .serial = serial, .name = ""};
    g_ptr_array_add(roster->threads, thread);
    g_hash_table_insert(roster->stand_in_threads, key, thread);
    return thread;
}
