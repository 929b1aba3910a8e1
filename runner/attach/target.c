#include "runner/attach/target.h"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/areas.h"
#include "base/error.h"
#include "base/matching.h"
#include "common/clock.h"
#include "common/proc_status.h"
#include "runner/attach/filters.h"
#include "runner/attach/remote_symbols.h"
#include "runner/scan/remote.h"
#include "runner/scan/tracee.h"

#define INSTEAD "Start it with `memtrack run` instead"

bool target_differs_in(uint32_t pid, const char *name) {
    g_autofree char *own_path = g_strconcat("/proc/self/", name, NULL);
    g_autofree char *its_path = g_strdup_printf("/proc/%u/%s", pid, name);
    struct stat own, its;
    return !stat(own_path, &own) && !stat(its_path, &its) &&
           (own.st_dev != its.st_dev || own.st_ino != its.st_ino);
}

bool target_fail_to_trace(uint32_t pid, int problem, GError **error) {
    g_autofree char *reason = tracee_explain(pid, problem, TO_ATTACH);
    return fail(error, "%s", reason);
}

struct trial {
    uint32_t pid;
    int problem;
    char *forbidden; /* what its filters do not allow */
};

static void try_tracing(void *context) {
    struct trial *trial = context;
    g_autoptr(GArray) threads = remote_threads(trial->pid);
    struct thread_state state;
    trial->problem = threads->len ? tracee_stop((pid_t)g_array_index(threads, uint32_t, 0), &state) : -ESRCH;
    if (trial->problem) return;
    g_autoptr(GPtrArray) filters = filters_read(state.tid);
    tracee_release(&state);
    trial->forbidden = filters_explain(filters);
}

static bool find_libc(struct attach_target *target, struct attach_request *request, GError **error) {
    g_autofree char *maps = remote_file(target->pid, "maps");
    if (!maps) return target_fail_to_trace(target->pid, -ESRCH, error);
    g_autoptr(GArray) areas = areas_parse(maps);
    const struct area *libc = NULL, *program = NULL;
    bool has_musl = false;
    for (const struct area *area = areas_first(areas); area->end; area++) {
        const char *name = file_name_of(area->name);
        if (!area->has_file || area->offset) continue;
        if (!program) program = area;
        if (!libc && STARTS_WITH(name, "libc.so.6", "libc-2.")) libc = area;
        has_musl |= STARTS_WITH(name, "ld-musl", "libc.musl") || CONTAINS(area->name, "musl/libc.so");
        target->has_library |= STARTS_WITH(name, "libmemtrack.so");
    }
    if (has_musl)
        return fail(error,
                    "it uses musl, whose loader cannot add the library to a running program. " INSTEAD);
    if (!libc)
        return fail(error, "it is linked statically, so it cannot load the library. Link it dynamically");

    g_autoptr(RemoteSymbols) symbols = remote_symbols_read(target->pid, libc->start);
    if (!symbols) return fail(error, "it is a program for another machine, or for 32 bits");
    request->errno_location = remote_symbols_find(symbols, "__errno_location");
    request->dlopen = remote_symbols_find(symbols, "dlopen");
    request->dlsym = remote_symbols_find(symbols, "dlsym");
    request->dlerror = remote_symbols_find(symbols, "dlerror");
    request->symlink = remote_symbols_find(symbols, "symlink");
    g_autoptr(RemoteSymbols) own = remote_symbols_read(target->pid, program->start);
    target->has_own_malloc = own && remote_symbols_find(own, "malloc");
    return (request->errno_location && request->dlopen && request->dlsym && request->dlerror &&
            request->symlink) ||
           fail(error, "its glibc is older than 2.34, which attaching needs. " INSTEAD);
}

/* The third field of the line is the id that files are opened with, unless setfsuid has changed it. */
static uint32_t effective_id(const char *status, const char *label) {
    const char *line = strstr(status, label);
    char *second = NULL;
    if (line) g_ascii_strtoull(line + strlen(label), &second, 10);
    return second ? (uint32_t)g_ascii_strtoull(second, NULL, 10) : 0;
}

bool target_examine(uint32_t pid, struct attach_target *out, struct attach_request *request, GError **error) {
    g_autofree char *status = remote_file(pid, "status"), *id = g_strdup_printf("%u", pid);
    uint64_t group = 0;
    if (!status || !proc_status_number(id, "Tgid", &group)) return fail(error, "there is no such process");
    if (group != pid) return fail(error, "that is a thread. Its process is %u", (unsigned)group);
    if (remote_state(pid) == 'T') return fail(error, "it is stopped. Let it go on with `kill -CONT %u`", pid);
    *out = (struct attach_target){
        .pid = pid, .uid = effective_id(status, "\nUid:"), .gid = effective_id(status, "\nGid:")};

    struct trial trial = {pid, 0, NULL};
    with_tracer(try_tracing, &trial);
    g_autofree char *forbidden = trial.forbidden;
    if (trial.problem) return target_fail_to_trace(pid, trial.problem, error);
    if (!find_libc(out, request, error)) return false;
    if (forbidden) return fail(error, "%s. " INSTEAD, forbidden);
    out->is_apart = out->uid != geteuid() || target_differs_in(pid, "ns/mnt") ||
                    target_differs_in(pid, "ns/pid") || target_differs_in(pid, "root");
    return true;
}
