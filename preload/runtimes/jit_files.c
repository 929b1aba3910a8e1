#include "preload/runtimes/jit_files.h"

#include "preload/process/run_folder.h"
#include "preload/record/start.h"

struct jit_diversions jit_diversions;
static _Atomic uint32_t last_serial;

/* Returns an enum jit_file_kind for `perf-<own pid>.map` or `jit-<own pid>.dump`, and otherwise -1. */
static int kind_of(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *map = text_after(name, "perf-"), *rest = map ? map : text_after(name, "jit-");
    if (!rest) return -1;
    char buffer[32];
    struct text expected = text_over(buffer, sizeof buffer);
    text_add_number(&expected, (uint64_t)sys_getpid(), 10);
    text_add(&expected, map ? ".map" : ".dump");
    return strcmp(rest, buffer) ? -1 : map ? JIT_FILE_PERF_MAP : JIT_FILE_JITDUMP;
}

static int nowhere(void) { return (int)SYS_CALL(SYS_memfd_create, "memtrack", MFD_CLOEXEC); }

static COLD int open_in_profile(enum jit_file_kind kind) {
    struct metadata metadata = {.kind = METADATA_JIT_FILE, .jit = {.kind = kind, .serial = ++last_serial}};
    char buffer[PATH_MAX];
    struct run run;
    int fd = recording() && !run_folder_find(&run)
                 ? sys_open(run_jit_path(run.folder, process.identity.id, metadata.jit.serial, kind, buffer),
                            O_RDWR | O_CREAT | O_EXCL)
                 : -1;
    if (fd >= 0) {
        ticks_keep_exact();
        record_metadata(&metadata);
        return fd;
    }
    /* A runtime can abort if it cannot open its jitdump. */
    record_warning("A runtime could not write its symbols into the profile, so some frames are unnamed.");
    return nowhere();
}

int jit_file_divert(const char *path, bool as_stream) {
    bool map = as_stream ? jit_diversions.perf_map_stream : jit_diversions.perf_map;
    if (!(map || jit_diversions.jitdump || jit_diversions.log) || !address_is_readable((uint64_t)path))
        return -1;
    if (jit_diversions.log && !strcmp(path, DISCARDED_LOG_NAME)) return nowhere();
    int kind = kind_of(path);
    bool divert = kind == JIT_FILE_PERF_MAP ? map : kind == JIT_FILE_JITDUMP && jit_diversions.jitdump;
    return divert ? open_in_profile(kind) : -1;
}

static COLD void record_foreign_file(const char *path, int fd, enum jit_file_kind kind) {
    /* Some writers open their map again for every line. */
    static _Atomic uint64_t noted[2];
    struct stat status;
    if (!recording() || sys_fstat(fd, &status)) return;
    uint64_t identity = status.st_ino ^ (uint64_t)process.identity.id << 40;
    if (atomic_exchange(&noted[kind], identity) == identity) return;
    if (kind == JIT_FILE_JITDUMP) ticks_keep_exact();

    char buffer[PATH_MAX];
    struct text absolute = text_over(buffer, sizeof buffer);
    long size = path[0] == '/' ? 0 : SYS_CALL(SYS_getcwd, buffer, sizeof buffer);
    if (size > 0) absolute.length = (size_t)size - 1;
    text_add(&absolute, size > 0 ? "/" : "", path);
    record_metadata(&(struct metadata){
        .kind = METADATA_JIT_FILE,
        .text = metadata_string(buffer),
        .jit = {kind, ++last_serial, (uint64_t)SYS_CALL(SYS_geteuid), status.st_ino,
                (uint64_t)status.st_size},
    });
}

void jit_file_opened(const char *path, int fd) {
    int kind = kind_of(path);
    if (kind >= 0) record_foreign_file(path, fd, kind);
}
