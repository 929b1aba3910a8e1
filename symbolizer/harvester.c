/* The collector's thread that stores modules. */
#include <glib.h>

#include "base/files.h"
#include "symbolizer/profile/harvest.h"
#include "symbolizer/profile/jit_files.h"
#include "symbolizer/profile/open.h"
#include "symbolizer/runtimes/runtimes.h"
#include "symbolizer/store/store.h"
#include "symbolizer/symbolizer.h"

struct harvester {
    struct module_store *store;
    GHashTable *offered;
    GAsyncQueue *modules, *done; /* the harvester itself stands for the end, in both */
    GThread *worker;
};

static void *work(void *data) {
    struct harvester *harvester = data;
    for (void *module; (module = g_async_queue_pop(harvester->modules)) != harvester;) module_harvest(module);

    struct profile *profile = profile_open(".", NULL);
    if (profile) profile_harvest(profile, harvester->store);
    if (profile) runtimes_harvest(profile);
    if (profile) jit_files_compact(profile);
    profile_free(profile);
    g_async_queue_push(harvester->done, harvester);
    return NULL;
}

struct harvester *harvester_new(void) {
    struct harvester *harvester = g_new(struct harvester, 1);
    *harvester = (struct harvester){module_store_new("../..", NULL), g_hash_table_new(NULL, NULL),
                                    g_async_queue_new(), g_async_queue_new(), NULL};
    harvester->worker = g_thread_try_new("harvest", work, harvester, NULL);
    return harvester;
}

void harvester_offer(struct harvester *harvester, const struct metadata *metadata) {
    if (metadata->kind != METADATA_PLACE || !metadata->place.file_size) return;
    struct module_identity identity;
    module_identity_from_metadata(metadata, &identity);
    g_autofree char *path = g_strndup(metadata->text.data, metadata->text.size);
    struct module *module = module_store_get(harvester->store, path, &identity);
    if (g_hash_table_add(harvester->offered, module)) g_async_queue_push(harvester->modules, module);
}

bool harvester_finish(struct harvester *harvester, uint64_t patience_ms) {
    g_async_queue_push(harvester->modules, harvester);
    if (!harvester->worker) work(harvester);
    if (!(patience_ms ? g_async_queue_timeout_pop(harvester->done, patience_ms * 1000)
                      : g_async_queue_pop(harvester->done))) {
        files_freeze();
        return false;
    }
    if (harvester->worker) g_thread_join(harvester->worker);
    return true;
}

struct module_store *harvester_store(struct harvester *harvester) {
    return harvester->store;
}

void harvester_free(struct harvester *harvester) {
    g_async_queue_unref(harvester->modules);
    g_async_queue_unref(harvester->done);
    g_hash_table_unref(harvester->offered);
    module_store_free(harvester->store);
    g_free(harvester);
}
