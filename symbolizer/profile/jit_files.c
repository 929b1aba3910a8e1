#include "symbolizer/profile/jit_files.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "symbolizer/jit/thin.h"

#define JIT_FILE_BYTES_MAX (UINT64_C(2) << 30)
#define COMPACT_ENDING ".zst"

/* About 50,000 functions. */
enum { LARGE_BYTES = 96 << 20, LARGE_COMPACT_BYTES = 1 << 20 };

static GBytes *read_from(int fd, uint64_t offset, uint64_t size, const char **problem) {
    size = offset < size ? size - offset : 0;
    char *data = size <= JIT_FILE_BYTES_MAX ? g_try_malloc(size + 1) : NULL;
    if (!data)
        *problem = size > JIT_FILE_BYTES_MAX ? "it is larger than the limit of 2 GiB" : g_strerror(ENOMEM);
    uint64_t done = 0;
    for (ssize_t count;
         data && done < size && (count = pread(fd, data + done, size - done, (off_t)(offset + done))) > 0;)
        done += (uint64_t)count;
    close(fd);
    return data ? g_bytes_new_take(data, done) : NULL;
}

/* Anyone can put a file or a link into /tmp, and a profile can name any path. */
static GBytes *read_foreign(const struct profile_process *process, const struct jit_source *source,
                            const char **problem) {
    g_autofree char *name =
        g_strdup_printf(source->kind == JIT_FILE_JITDUMP ? "jit-%u.dump" : "perf-%u.map", process->pid);
    g_autofree char *actual = g_path_get_basename(source->foreign_path);
    uint64_t size;
    errno = EINVAL;
    int fd = strcmp(name, actual) ? -1 : open_regular(source->foreign_path, &size);
    if (fd < 0) {
        *problem = errno == ELOOP ? "it is a symbolic link" : g_strerror(errno);
        return NULL;
    }
    struct stat status;
    if (!fstat(fd, &status) && status.st_uid == source->uid && status.st_ino == source->inode)
        return read_from(fd, source->offset, size, problem);
    *problem = "it is not the file that the process wrote, or belongs to another user";
    close(fd);
    return NULL;
}

/* The copy in the profile. `path` becomes its name, or without one the plain name. */
static struct jit_file open_source(const struct profile *profile, const struct profile_process *process,
                                   const struct jit_source *source, char path[PATH_MAX], uint64_t *size) {
    struct jit_file file = {
        open_regular(run_jit_path(profile->folder, process->id, source->serial, source->kind, path), size),
        false};
    if (file.fd >= 0 || errno != ENOENT) return file;
    g_autofree char *compact = g_strconcat(path, COMPACT_ENDING, NULL);
    file = (struct jit_file){open_regular(compact, size), true};
    if (file.fd >= 0) g_strlcpy(path, compact, PATH_MAX);
    return file;
}

static GBytes *read_source(const struct profile *profile, const struct profile_process *process,
                           const struct jit_source *source, GPtrArray *warnings) {
    char path[PATH_MAX];
    uint64_t size;
    struct jit_file file = open_source(profile, process, source, path, &size);
    const char *problem =
        file.fd < 0 ? g_strerror(errno) : "it is damaged, or larger than the limit of 2 GiB";
    bool is_foreign = file.fd < 0 && source->foreign_path;
    GBytes *bytes = NULL;
    if (file.fd >= 0 && !file.is_compact) bytes = read_from(file.fd, 0, size, &problem);
    if (file.fd >= 0 && file.is_compact) {
        bytes = jit_file_read_whole(file, JIT_FILE_BYTES_MAX);
        close(file.fd);
    }
    if (is_foreign) bytes = read_foreign(process, source, &problem);
    if (!bytes)
        warn(warnings, "Generated code of process %u is unnamed, because %s was not read: %s.", process->pid,
             is_foreign ? source->foreign_path : path, problem);
    else if (is_foreign && process->end != END_RUNNING)
        file_replace_with(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return bytes;
}

struct plain_file {
    int fd;
    bool is_jitdump;
};

static bool write_compact(int fd, const void *context) {
    const struct plain_file *plain = context;
    return jit_file_compact(plain->fd, plain->is_jitdump, fd);
}

void jit_files_compact(const struct profile *profile) {
    /* A process that the collector cannot see may still run, and its rings are then left. */
    bool has_ended = profile->control.closed_chunks && profile->index.cut_ticks == UINT64_MAX;
    if (!has_ended || profile->control.version == 1) return;
    for (guint p = 0; p < profile->processes->len; p++) {
        const struct profile_process *process = profile->processes->pdata[p];
        for (guint i = 0; i < process->jit_sources->len; i++) {
            const struct jit_source *source = &g_array_index(process->jit_sources, struct jit_source, i);
            char path[PATH_MAX];
            g_autofree char *compact =
                g_strconcat(run_jit_path(profile->folder, process->id, source->serial, source->kind, path),
                            COMPACT_ENDING, NULL);
            struct plain_file plain = {open_regular(path, &(uint64_t){0}), source->kind == JIT_FILE_JITDUMP};
            if (plain.fd < 0) continue;
            if (file_replace(compact, 0600, write_compact, &plain)) file_remove(path);
            close(plain.fd);
        }
    }
}

void jit_files_harvest(const struct profile *profile) {
    g_autoptr(GPtrArray) ignored = g_ptr_array_new_with_free_func(g_free);
    for (guint p = 0; p < profile->processes->len; p++) {
        const struct profile_process *process = profile->processes->pdata[p];
        for (guint i = 0; i < process->jit_sources->len; i++) {
            const struct jit_source *source = &g_array_index(process->jit_sources, struct jit_source, i);
            if (source->foreign_path) g_bytes_unref(read_source(profile, process, source, ignored));
        }
    }
}

struct jit_code *jit_files_load(const struct profile *profile, const struct profile_process *process,
                                GPtrArray *warnings) {
    if (!process->jit_sources->len && !process->perf_map->len && !process->announced_code->len) return NULL;
    struct jit_code *code = jit_code_new(profile->control.machine);
    for (guint i = 0; i < process->jit_sources->len; i++) {
        const struct jit_source *source = &g_array_index(process->jit_sources, struct jit_source, i);
        g_autoptr(GBytes) bytes = read_source(profile, process, source, warnings);
        if (!bytes) continue;
        bool is_dump = source->kind == JIT_FILE_JITDUMP;
        const char *damage = (is_dump ? jit_code_add_jitdump : jit_code_add_perf_map)(
            code, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
        if (damage)
            warn(warnings, "In the %s of process %u: %s", is_dump ? "jitdump" : "perf map", process->pid,
                 damage);
    }
    for (guint i = 0; i < process->announced_code->len; i++) {
        const struct announced_code *load = &g_array_index(process->announced_code, struct announced_code, i);
        const char *damage = jit_code_add_load(
            code, (struct jit_symbol){load->start, load->size, load->name, NULL}, load->since_ns);
        if (!damage) continue;
        warn(warnings, "In process %u: %s", process->pid, damage);
        break;
    }
    jit_code_add_perf_map(code, process->perf_map->str, process->perf_map->len);
    /* A torn end is normal while the process runs, and after a kill. */
    if (process->end == END_EXIT && jit_code_lacks_tail(code))
        warn(warnings,
             "The perf map or jitdump of process %u is cut short, so some generated code may be unnamed.",
             process->pid);
    jit_code_finish(code);
    return code;
}

static const struct jit_source *only_source(const struct profile_process *process, enum jit_file_kind kind) {
    const struct jit_source *found = NULL;
    for (guint i = 0; i < process->jit_sources->len; i++) {
        const struct jit_source *source = &g_array_index(process->jit_sources, struct jit_source, i);
        if (source->foreign_path || (found && source->kind == kind)) return NULL;
        if (source->kind == kind) found = source;
    }
    return found;
}

bool jit_files_are_large(const struct profile *profile, const struct profile_process *process) {
    const struct jit_source *dump = only_source(process, JIT_FILE_JITDUMP);
    if (!dump || process->announced_code->len || process->perf_map->len) return false;
    uint64_t size;
    struct jit_file file = open_source(profile, process, dump, (char[PATH_MAX]){0}, &size);
    return file.fd >= 0 && !close(file.fd) && size > (file.is_compact ? LARGE_COMPACT_BYTES : LARGE_BYTES);
}

struct jit_code *jit_files_load_thinly(const struct profile *profile, const struct profile_process *process,
                                       const struct needed_code *needed, GPtrArray *warnings) {
    char path[PATH_MAX];
    uint64_t size;
    const struct jit_source *source = only_source(process, JIT_FILE_PERF_MAP);
    struct jit_file map = source ? open_source(profile, process, source, path, &size)
                                 : (struct jit_file){-1, false},
                    dump = open_source(profile, process, only_source(process, JIT_FILE_JITDUMP), path, &size);
    struct jit_code *code = jit_code_new(profile->control.machine);
    const char *damage = jit_code_add_thinly(code, profile->control.machine, dump, map, needed);
    if (damage) warn(warnings, "In the jitdump of process %u: %s", process->pid, damage);
    if (dump.fd >= 0) close(dump.fd);
    if (map.fd >= 0) close(map.fd);
    jit_code_finish(code);
    return code;
}
