/* The library's constructor: what must be done before main, whether or not a hook has been called by then. */
#include "common/attachment.h"
#include "preload/attach.h"
#include "preload/hooks/blind_spots.h"
#include "preload/hooks/install.h"
#include "preload/hooks/life_cycle.h"
#include "preload/hooks/linked_allocators.h"
#include "preload/process/collector.h"
#include "preload/process/environment.h"
#include "preload/process/libc.h"
#include "preload/process/log.h"
#include "preload/process/sandbox.h"
#include "preload/process/symbols.h"
#include "preload/record/mappings.h"
#include "preload/record/scanning.h"
#include "preload/record/stale_words.h"
#include "preload/record/start.h"
#include "preload/runtimes/runtimes.h"

static void on_loading(const struct link_map *object) {
    linked_allocators_add(object);
    runtimes_saw_loading(object);
}

static void require_collector(void) {
    static const char warning[] = "MEMTRACK_MAX_SIZE has no effect, because the run has no collector.";
    if (run_has_collector(process.run.control)) return;
    log_line(warning);
    record_warning(warning);
}

__attribute__((constructor)) static void library_start(void) {
    /* An attach needs dlsym to take the loader's lock, and here dlopen still holds that. */
    if (own_object_came_late()) return libc_find();
    hooks_install();
    bool records = process_ready(), is_attached = environment_get(process_environment(), ATTACHED_VARIABLE);
    if (is_attached) environment_withdraw();
    if (!records) return;
    int saved_errno = errno;
    current_thread.ignoring++;
    linked_allocators_start();
    blind_spots_record();
    process_follow_forks(restart_in_forked_child);
    life_cycle_watch_end();
    life_cycle_watch_main();
    if (is_attached)
        attach_allow_detach();
    else
        environment_publish();
    if (process.started_the_run) collector_start();
    if (process.started_the_run && process.settings.max_size) require_collector();
    scanning_prepare();
    if (process.settings.retainers) stale_words_prepare();
    runtimes_start();
    mappings_on_loading = on_loading;
    sandbox_count_inherited();
    process.is_running = true;
    current_thread.ignoring--;
    errno = saved_errno;
}
