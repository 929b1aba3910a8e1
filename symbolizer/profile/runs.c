#include "symbolizer/profile/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/order.h"
#include "symbolizer/profile/format_1.h"

bool run_control_read(const char *run_folder, struct run_control *out, GError **error) {
    g_autofree char *path = g_build_filename(run_folder, RUN_CONTROL_FILE, NULL);
    uint64_t size;
    int fd = open_regular(path, &size);
    if (fd < 0) return fail(error, "cannot read %s: %s", path, g_strerror(errno));
    uint8_t bytes[sizeof *out];
    ssize_t count = read(fd, bytes, sizeof bytes);
    close(fd);

    struct run_control control = {0};
    struct cursor file = cursor_over(bytes, count > 0 ? (size_t)count : 0);
    size_t fixed = offsetof(struct run_control, lost);
    cursor_copy(&file, MIN(fixed, cursor_left(&file)), &control);
    if (control.version == 1)
        format_1_read_counters(&file, &control);
    else
        cursor_copy(&file, sizeof control - fixed, (char *)&control + fixed);
    if (memcmp(control.magic, RUN_MAGIC, sizeof control.magic) != 0)
        return fail(error, "%s is damaged, or was not written by memtrack", path);
    if (control.version > PROFILE_FORMAT_VERSION)
        return fail(
            error,
            "%s has profile format version %u, and this memtrack reads up to version %d; use a newer one",
            path, control.version, PROFILE_FORMAT_VERSION);
    if (file.failed || !control.version || control.unwind > UNWIND_NONE)
        return fail(error, "%s is cut short or damaged", path);
    memcpy(out, &control, sizeof control);
    return true;
}

static void run_entry_free(void *data) {
    struct run_entry *entry = data;
    g_free(entry->id);
    g_free(entry->folder);
    g_free(entry);
}

static int by_start(const void *a, const void *b) {
    const struct run_entry *left = *(struct run_entry *const *)a, *right = *(struct run_entry *const *)b;
    uint64_t x = left->control.started_wall_ns, y = right->control.started_wall_ns;
    return x != y ? ORDER(x, y) : strverscmp(left->id, right->id);
}

/* g_dir_open changes errno while it words its own message. */
static int why_not_opened(const char *folder) {
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return errno;
    close(fd);
    return 0;
}

static GDir *open_runs(const char *profile_folder, const char *path, GError **error) {
    g_autoptr(GDir) profile = g_dir_open(profile_folder, 0, NULL);
    GDir *runs = profile ? g_dir_open(path, 0, NULL) : NULL;
    int cause = runs ? 0 : why_not_opened(profile ? path : profile_folder);
    if (!profile || cause == EACCES)
        fail(error, "cannot open the profile folder %s: %s", profile_folder, g_strerror(cause));
    else if (!runs && !g_dir_read_name(profile))
        fail(error, "%s is empty; record into it with LD_PRELOAD=libmemtrack.so or `memtrack run`",
             profile_folder);
    else if (!runs)
        fail(error, "%s is not a memtrack profile: it has no %s folder", profile_folder, RUNS_FOLDER);
    return runs;
}

GPtrArray *runs_list(const char *profile_folder, GPtrArray *warnings, GError **error) {
    g_autofree char *path = g_build_filename(profile_folder, RUNS_FOLDER, NULL);
    g_autoptr(GDir) folder = open_runs(profile_folder, path, error);
    if (!folder) return NULL;
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(run_entry_free);
    g_autoptr(GError) problem = NULL;
    for (const char *name; (name = g_dir_read_name(folder));) {
        struct run_entry *entry = g_new0(struct run_entry, 1);
        entry->id = g_strdup(name);
        entry->folder = g_build_filename(path, name, NULL);
        g_autoptr(GError) unreadable = NULL;
        if (run_control_read(entry->folder, &entry->control, &unreadable)) {
            g_ptr_array_add(runs, entry);
            continue;
        }
        run_entry_free(entry);
        warn(warnings, "Run %s is left out: %s.", name, unreadable->message);
        if (!problem) problem = g_steal_pointer(&unreadable);
    }
    g_ptr_array_sort(runs, by_start);
    if (runs->len) return g_steal_pointer(&runs);
    if (problem)
        g_propagate_error(error, g_steal_pointer(&problem));
    else
        fail(error, "%s holds no run", profile_folder);
    return NULL;
}

/* With LD_PRELOAD exported in a shell, the symbolizer itself starts the newest run. */
static bool is_own_run(const struct run_entry *entry) {
    const char *own = g_getenv(RUN_VARIABLE);
    struct stat ours, theirs;
    return own && !stat(own, &ours) && !stat(entry->folder, &theirs) && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino;
}

const struct run_entry *runs_choose(const GPtrArray *runs, const char *id, GError **error) {
    for (guint i = runs->len; i-- > 0;) {
        const struct run_entry *entry = runs->pdata[i];
        if (id ? !strcmp(entry->id, id) : !i || !is_own_run(entry)) return entry;
    }
    const struct run_entry *oldest = runs->pdata[0], *newest = runs->pdata[runs->len - 1];
    fail(error, "there is no readable run %s; the oldest is %s and the newest is %s", id, oldest->id,
         newest->id);
    return NULL;
}

bool run_is_collected(const char *run_folder) {
    g_autofree char *path = g_build_filename(run_folder, RUN_CONTROL_FILE, NULL);
    uint64_t size;
    int fd = open_regular(path, &size);
    if (fd < 0) return false;
    bool is_locked = flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
    close(fd);
    struct run_control control = {0};
    return is_locked && run_control_read(run_folder, &control, NULL) && !control.is_finishing;
}
