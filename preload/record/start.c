#include "preload/record/start.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "preload/process/environment.h"
#include "preload/process/isolated_call.h"
#include "preload/process/log.h"
#include "preload/process/own_ranges.h"
#include "preload/process/rebind.h"
#include "preload/process/sandbox.h"
#include "preload/record/capture.h"
#include "preload/record/mappings.h"
#include "preload/record/rings.h"
#include "preload/record/sampler.h"
#include "preload/record/script_names.h"
#include "preload/stack/bounds.h"

static char command[METADATA_TEXT_MAX / 2];
static THREAD_LOCAL uint64_t fork_ticks; /* not 0 while this thread is inside fork */

static uint32_t last_epoch;

static void (*after_fork_callback)(void);
void (*on_thread_start)(void);

static void complain(const struct setting *setting, const char *value) {
    log_line(setting->variable, "=", value, " is not ", setting->expected, "; using the default, ",
             setting->fallback);
}

/* Returns the folder of the run that this process descends from, unless it was given another profile. */
static const char *join_run(char **environment, int *error) {
    const char *folder = environment_get(environment, RUN_VARIABLE);
    if (!folder || !*folder) return NULL;
    *error = run_open(folder, &process.run);
    const char *output = process.settings.output;
    if (*error || !output || run_output_hash(output) == process.run.control->output_hash) return folder;
    sys_munmap(process.run.control, sizeof *process.run.control);
    return NULL;
}

static bool is_too_late(void) {
    return process.run.control->attachment && !run_is_attached(process.run.control);
}

static void take_runs_settings(void) {
    const struct run_control *control = process.run.control;
    process.clock = control->use_counter ? CLOCK_BY_COUNTER : CLOCK_BY_KERNEL;
    process.settings.unwind = control->unwind;
    process.settings.stack_size = control->stack_size;
    process.settings.sample_bytes = control->sample_bytes;
}

static int open_run(void *unused) {
    (void)unused;
    char **environment = process_environment();
    int error = 0;
    process.settings = settings_read(environment, NULL);
    const char *folder = join_run(environment, &error);
    if (!folder) {
        process.started_the_run = true;
        process.settings = settings_read(environment, complain);
        error = run_create(&process.settings, &process.run);
    }
    if (error) {
        /* Programs watch their children's stderr, and the report lists a descendant that could not join. */
        process.stopped = true;
        if (!folder || process.settings.debug)
            log_line("cannot record into ", folder ? folder : settings_output(&process.settings), ": ",
                     error_text(error), ". The program runs without being recorded.");
        return error;
    }
    take_runs_settings();
    process.stopped = is_too_late();
    return process.stopped ? -ECANCELED : 0;
}

static void announce(uint32_t forked_from, uint64_t forked_at) {
    /* A new process has one thread, whose id is its pid. A filter can forbid asking for either. */
    int pid = sys_getpid();
    long parent = SYS_CALL(SYS_getppid);
    uint32_t pid_namespace = pid_namespace_id();
    if (parent < 0) parent = process.identity.pid;
    if (!pid_namespace && sys_gate && pid != 1) pid_namespace = process.identity.pid_namespace;
    process.identity =
        (struct process_identity){++process.run.control->processes,
                                  pid > 0 ? (uint32_t)pid : thread_id_of(pthread_self()), pid_namespace};
    *process.epoch = ++last_epoch;
    process.stopped = false;
    process.desk.identity = scan_identity(process.run.control->started_wall_ns, process.identity.id);
    record_metadata(&(struct metadata){
        .kind = METADATA_PROCESS,
        .text = metadata_string(command),
        .start = {process.identity.pid, process.identity.pid_namespace, (uint64_t)parent, forked_from,
                  forked_at, (uint64_t)&process.desk},
    });
    if (process.settings.debug) log_line("recording ", command, " into ", process.run.folder);
}

static void learn_process(void) {
    struct text text = text_over(command, sizeof command);
    for (char **argument = process_arguments(); *argument; argument++)
        text_add(&text, text.length ? " " : "", *argument);
    process.own_code = object_range(own_object());
    stack_bounds_init();
    capture_init();
}

static _Atomic uint32_t *map_epoch(void) {
    size_t page = getauxval(AT_PAGESZ);
    void *epoch = sys_map_private(page);
    if (epoch) SYS_CALL(SYS_madvise, epoch, page, MADV_WIPEONFORK);
    return epoch;
}

static COLD void start(void) {
    process.phase = STARTING;
    own_ranges_init();
    sandbox_inherit(process_environment());
    rebind_own_calls_to_libc();
    /* The operators follow the loader even if nothing is recorded. */
    mappings_init();
    log_init();
    _Atomic uint32_t *epoch = map_epoch();
    int error = epoch ? isolated_call(open_run, NULL) : sandbox_mapping_error();
    if (error) {
        if (!process.stopped)
            log_line("cannot start: ", error_text(error), ". The program runs without being recorded.");
        process.stopped = true;
        process.phase = STARTED;
        return;
    }
    process.epoch = epoch;
    learn_process();
    process.phase = STARTED;
    announce(0, 0);
    mappings_scan();
}

static int open_late_run(void *variables) {
    struct run run;
    int error = run_open(environment_get(variables, RUN_VARIABLE), &run);
    if (error) return error;
    /* A thread can still be on its way to the old one. */
    if (process.run.control) sys_map_over(process.run.control, sizeof *process.run.control);
    process.run = run;
    process.settings = settings_read(variables, NULL);
    take_runs_settings();
    return is_too_late() ? -ECANCELED : 0;
}

int process_start_late(char **variables) {
    process.stopped = process.is_attaching = true;
    process.is_running = false;
    own_ranges_init();
    if (process.phase == NOT_STARTED) {
        _Atomic uint32_t *epoch = map_epoch();
        if (!epoch) return -ENOMEM;
        process.epoch = epoch;
        mappings_init();
        log_init();
        learn_process();
        process.phase = STARTED;
    }
    if (!rings_forget()) return -EAGAIN;
    int error = isolated_call(open_late_run, variables);
    if (error) return error;
    process.threads = 0;
    process.unplaced_at = 0;
    process.has_unseen_pages = false;
    mappings_forget();
    script_frames_forget_names();
    sampler_close();
    announce(0, 0);
    mappings_scan();
    return 0;
}

static COLD void start_in_child(void) {
    process.threads = 0;
    process.unplaced_at = 0;
    sandbox_after_fork();
    process.started_the_run = false;
    isolated_call_after_fork();
    rings_after_fork();
    recorder_after_fork();
    bool interrupted_a_scan = mappings_after_fork();
    sampler_after_fork();
    if (after_fork_callback) after_fork_callback();
    if (is_too_late()) return recorder_stop();
    announce(process.identity.id, fork_ticks ? fork_ticks : ticks_now());
    if (interrupted_a_scan) mappings_scan();
}

bool process_ready(void) {
    if (process.phase == NOT_STARTED) start();
    if (process.phase != STARTED || process.stopped) return false;
    if (!*process.epoch) start_in_child();
    return !process.stopped;
}

static void before_fork(void) {
    if (!process_ready() || process.is_attaching) return;
    sandbox_check();
    fork_ticks = ticks_now();
    process.run.control->forks_pending++;
}

static void after_fork_in_parent(void) { fork_ticks = 0; }

static void after_fork_in_child(void) {
    /* It may have only some of the hooks, so it counts as a child from before the attach. */
    if (process.is_attaching) process.stopped = true;
    process.is_attaching = false;
    sandbox_after_fork();
    if (process.stopped) {
        mappings_after_fork();
        rings_after_fork();
        isolated_call_after_fork();
        if (after_fork_callback) after_fork_callback();
    }
    if (!fork_ticks) return;
    /* An earlier fork handler may have allocated, and so started the child already. */
    if (process.identity.pid != thread_id_of(pthread_self()) || process_is_vfork_child()) *process.epoch = 0;
    process_ready();
    process.run.control->forks_pending--;
    fork_ticks = 0;
}

void process_follow_forks(void (*in_child)(void)) {
    after_fork_callback = in_child;
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

bool recording_begin(void) {
    process_ready();
    if (process.is_attaching || !recorder_start_thread()) return false;
    if (on_thread_start) on_thread_start();
    return true;
}
