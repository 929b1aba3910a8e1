/*
 * What `memtrack attach` has a thread of the program call, in the middle of whatever it was doing. If this is
 * a bad moment, nothing happens, and the call is made again.
 */
#include "preload/attach.h"
#include "common/attachment.h"
#include "preload/hooks/blind_spots.h"
#include "preload/hooks/install.h"
#include "preload/hooks/late_binding.h"
#include "preload/hooks/life_cycle.h"
#include "preload/hooks/linked_allocators.h"
#include "preload/process/environment.h"
#include "preload/process/libc.h"
#include "preload/process/log.h"
#include "preload/process/sandbox.h"
#include "preload/process/symbols.h"
#include "preload/record/mappings.h"
#include "preload/record/rings.h"
#include "preload/record/sampler.h"
#include "preload/record/scanning.h"
#include "preload/record/start.h"
#include "preload/runtimes/runtimes.h"

static void (*_Atomic locked_work)(void);
static const struct attach_request *request;

#if !ON_MUSL
static void nothing(void) {}

/* dlsym calls the resolver of an indirect function with the loader's lock held. There is no other way to it.
 */
static __attribute__((used)) void (*run_locked_work(void))(void) {
    void (*work)(void) = locked_work;
    if (work) work();
    return nothing;
}

EXPORT void memtrack_with_loader_lock(void) __attribute__((ifunc("run_locked_work")));
#endif

static void with_loader_lock(void (*work)(void), const struct attach_request *given) {
    const struct thread *thread = &current_thread;
    if (thread->depth || thread->in_allocator || thread->ignoring || loader_is_busy() ||
        !atomic_compare_exchange_strong(&locked_work, &(void (*)(void)){NULL}, work))
        return;
    int saved_errno = errno;
    request = given;
    current_thread.ignoring++;
    /* Only a descendant's detaching gets here without that lock, and it has no bindings to write back. */
    if (ON_MUSL || !libc.dlsym)
        work();
    else if (!libc.dlsym(RTLD_DEFAULT, "memtrack_with_loader_lock"))
        libc.dlerror();
    current_thread.ignoring--;
    errno = saved_errno;
    locked_work = NULL;
}

static void stop_recording(void) {
    if (process_records()) {
        record_clock();
        record_metadata(&(struct metadata){.kind = METADATA_EXIT});
    }
    recorder_stop();
    rings_let_go();
    runtimes_detach();
}

static void detach(void) {
    if (process.run.control->attachment != ATTACHMENT_ENDED) return;
    stop_recording();
    late_binding_undo();
    process.desk.detach = 0;
}

static void on_detach(void) { with_loader_lock(detach, NULL); }

void attach_allow_detach(void) { process.desk.detach = (uint64_t)on_detach; }

static void refuse(const char *reason) { SYS_CALL(SYS_symlinkat, reason, AT_FDCWD, request->refusal_path); }

void restart_in_forked_child(void) {
    locked_work = NULL;
    scanning_prepare();
    runtimes_after_fork();
}

static void set_up_once(void) {
    static bool is_done;
    if (is_done) return;
    is_done = true;
    process_follow_forks(restart_in_forked_child);
    life_cycle_watch_end();
    mappings_on_loading = linked_allocators_add;
}

static void attach(void) {
    const char *folder = request->variables + strlen(RUN_VARIABLE "=");
    if (process.run.control && !strcmp(process.run.folder, folder) && run_is_attached(process.run.control))
        return;
    if (!own_object_came_late())
        return refuse("it was started under memtrack, so its library cannot start again");
    if (process_records() && run_is_attached(process.run.control))
        return refuse("memtrack is attached to it already");
    hooks_install();
    if (process.run.control) stop_recording();
    int error = process_start_late(environment_keep(request->variables));
    if (error) return error == -EAGAIN ? (void)0 : refuse(error_text(error));

    set_up_once();
    if (!late_binding_make(!sampler_begin_attachment(process.settings.sample_bytes)))
        record_warning("Some calls could not be hooked, because mprotect was refused. Figures are wrong.");
    linked_allocators_start();
    blind_spots_record();
    scanning_prepare();
    attach_allow_detach();
    runtimes_attach();
    sandbox_count_inherited();
    process.is_running = true;
    process.is_attaching = false;
    if (!atomic_compare_exchange_strong(&process.run.control->attachment, &(uint32_t){ATTACHMENT_ASKED},
                                        ATTACHMENT_RECORDING))
        detach();
}

EXPORT void memtrack_attach(const struct attach_request *given) { with_loader_lock(attach, given); }
