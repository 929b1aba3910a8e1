#include "runner/collector/harvester.h"

#include "symbolizer/profile/harvest.h"
#include "symbolizer/profile/source_maps.h"

struct harvester {
    char *run_folder;
    struct module_store *store;
    GHashTable *offered;
    GThreadPool *worker;
};

static void harvest(void *module, void *unused) {
    (void)unused;
    module_harvest(module);
}

struct harvester *harvester_new(const char *run_folder) {
    g_autofree char *runs = g_path_get_dirname(run_folder), *profile = g_path_get_dirname(runs);
    struct harvester *harvester = g_new(struct harvester, 1);
    *harvester =
        (struct harvester){g_strdup(run_folder), module_store_new(profile, NULL),
                           g_hash_table_new(NULL, NULL), g_thread_pool_new(harvest, NULL, 0, FALSE, NULL)};
    return harvester;
}

void harvester_begin(struct harvester *harvester) {
    if (!g_thread_pool_get_max_threads(harvester->worker))
        g_thread_pool_set_max_threads(harvester->worker, 1, NULL);
}

void harvester_offer(struct harvester *harvester, const struct note *note) {
    if (note->kind != NOTE_PLACE || !note->place.file_size) return;
    struct module_identity identity;
    module_identity_from_note(note, &identity);
    g_autofree char *path = g_strndup(note->text.data, note->text.size);
    struct module *module = module_store_get(harvester->store, path, &identity);
    if (g_hash_table_add(harvester->offered, module)) g_thread_pool_push(harvester->worker, module, NULL);
}

void harvester_finish(struct harvester *harvester) {
    harvester_begin(harvester);
    struct profile *profile = profile_open(harvester->run_folder, NULL);
    if (profile) profile_harvest(profile, harvester->store);
    if (profile) source_maps_harvest(profile);
    profile_free(profile);
    g_thread_pool_free(harvester->worker, TRUE, TRUE);
    g_hash_table_unref(harvester->offered);
    module_store_free(harvester->store);
    g_free(harvester->run_folder);
    g_free(harvester);
}
