#include "common/run.h"

#include <errno.h>

#include "common/files.h"
#include "common/hash.h"
#include "common/module_key.h"

/* Leaves room after the folder for the longest name inside it. */
enum {
    FOLDER_LENGTH_MAX = PATH_MAX - 256,
    COLLECTOR_SILENCE_MS = 2000,
    ATTACHER_SILENCE_MS = 5000,
    LOOK_AGAIN_MS = 10
};

static bool counter_is_trusted(void) {
    char source[32];
    return file_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                          sizeof source) &&
           !strcmp(source, ARCH_CLOCK_SOURCE);
}

uint64_t run_output_hash(const char *output) { return output ? hash_bytes(output, strlen(output)) : 0; }

static int make_folders(char *path) {
    int error = sys_mkdir(path);
    char *slash = strrchr(path, '/');
    if (error == -ENOENT && slash && slash != path) {
        /* Below a parent that was refused, every folder fails with ENOENT, which hides the reason. */
        int reason = -ENOENT;
        for (char *next = path; (next = strchr(next + 1, '/'));) {
            *next = '\0';
            error = sys_mkdir(path);
            if (error && error != -EEXIST && error != -ENOENT) reason = error;
            *next = '/';
        }
        if ((error = sys_mkdir(path)) == -ENOENT) error = reason;
    }
    return error == -EEXIST ? 0 : error;
}

static void cut_to(struct text *path, size_t length) {
    path->length = length;
    path->data[length] = '\0';
}

static bool number_is_taken(struct text *path, size_t prefix, uint64_t number) {
    struct stat status;
    cut_to(path, prefix);
    text_add_number(path, number, 10);
    return sys_stat(path->data, &status) == 0;
}

/* Appends a free number to `path`, found by bisection, and makes that folder. */
static int make_numbered_folder(struct text *path) {
    size_t prefix = path->length;
    uint64_t taken = 0, vacant = 1;
    for (; number_is_taken(path, prefix, vacant); vacant *= 2) taken = vacant;
    while (vacant - taken > 1) {
        uint64_t middle = (taken + vacant) / 2;
        *(number_is_taken(path, prefix, middle) ? &taken : &vacant) = middle;
    }
    for (;; vacant++) {
        cut_to(path, prefix);
        text_add_number(path, vacant, 10);
        int error = sys_mkdir(path->data);
        if (error != -EEXIST) return error;
    }
}

static int make_run_folder(const char *output, char folder[PATH_MAX]) {
    struct text path = text_over(folder, FOLDER_LENGTH_MAX);
    if (output[0] != '/') {
        long size = SYS_CALL(SYS_getcwd, folder, FOLDER_LENGTH_MAX);
        if (size < 0) return (int)size;
        path.length = (size_t)size - 1;
        text_add(&path, "/");
    }
    text_add(&path, output, "/");
    size_t profile = path.length;
    text_add(&path, MODULES_FOLDER);
    int error = path.cut ? -ENAMETOOLONG : make_folders(folder);
    if (error) return error;

    cut_to(&path, profile);
    text_add(&path, RUNS_FOLDER);
    if ((error = make_folders(folder))) return error;
    text_add(&path, "/");
    path.capacity = PATH_MAX;
    return make_numbered_folder(&path);
}

int run_create(const struct settings *settings, struct run *out) {
    int error = make_run_folder(settings_output(settings), out->folder);
    if (error) return error;

    bool use_counter = counter_is_trusted();
    struct run_control control = {
        .version = PROFILE_FORMAT_VERSION,
        .machine = ARCH_MACHINE,
        .use_counter = use_counter,
        .unwind = settings->unwind,
        .stack_size = settings->stack_size,
        .sample_bytes = settings->sample_bytes,
        .max_size = settings->max_size,
        .keeps_raw = settings->keep_raw,
        .started_wall_ns = sys_clock_ns(CLOCK_REALTIME),
        .origin = clock_point_now(use_counter),
        .output_hash = run_output_hash(settings->output),
    };
    memcpy(control.magic, RUN_MAGIC, sizeof control.magic);
    char path[PATH_MAX];
    run_path(out, RUN_CONTROL_FILE, path);
    if ((error = file_append(path, &control, sizeof control))) {
        sys_unlink(path);
        SYS_CALL(SYS_unlinkat, AT_FDCWD, out->folder, AT_REMOVEDIR);
        return error;
    }
    return run_open(out->folder, out);
}

int run_open(const char *folder, struct run *out) {
    size_t length = strlen(folder);
    if (length > FOLDER_LENGTH_MAX + 32) return -ENAMETOOLONG;
    memmove(out->folder, folder, length + 1);
    char path[PATH_MAX];
    int fd = sys_open(run_path(out, RUN_CONTROL_FILE, path).data, O_RDWR | O_NOFOLLOW);
    if (fd < 0) return fd;
    struct stat status;
    bool whole = sys_fstat(fd, &status) == 0 && status.st_size >= (off_t)sizeof(struct run_control);
    struct run_control *control = whole ? sys_map_shared(fd, sizeof *control, 0) : NULL;
    sys_close(fd);
    if (!control) return whole ? -ENODEV : -EPROTO;
    if (memcmp(control->magic, RUN_MAGIC, sizeof control->magic) != 0 ||
        control->version != PROFILE_FORMAT_VERSION || control->machine != ARCH_MACHINE) {
        sys_munmap(control, sizeof *control);
        return -EPROTO;
    }
    out->control = control;
    out->device = status.st_dev;
    out->inode = status.st_ino;
    return 0;
}

struct text run_path(const struct run *run, const char *name, char buffer[PATH_MAX]) {
    struct text path = text_over(buffer, PATH_MAX);
    text_add(&path, run->folder, "/", name);
    return path;
}

struct text run_profile_path(const struct run *run, char buffer[PATH_MAX]) {
    return run_path(run, "../../", buffer);
}

const char *run_jit_path(const char *folder, uint32_t process, uint64_t serial, enum jit_file_kind kind,
                         char buffer[PATH_MAX]) {
    struct text path = text_over(buffer, PATH_MAX);
    text_add(&path, folder, "/jit-");
    text_add_number(&path, process, 10);
    text_add(&path, "-");
    text_add_number(&path, serial, 10);
    text_add(&path, kind == JIT_FILE_JITDUMP ? ".dump" : ".map");
    return buffer;
}

bool run_has_collector(const struct run_control *control) {
    uint64_t beat = control->collector_beat_ns;
    return beat && sys_coarse_ns() < beat + (uint64_t)COLLECTOR_SILENCE_MS * NS_PER_MS;
}

bool run_is_attached(const struct run_control *control) {
    uint32_t attachment = control->attachment;
    return attachment && attachment != ATTACHMENT_ENDED &&
           sys_coarse_ns() < control->attacher_beat_ns + (uint64_t)ATTACHER_SILENCE_MS * NS_PER_MS;
}

uint32_t run_ask(struct run_control *control, struct question question, uint64_t patience_ms) {
    int slot = run_has_collector(control) ? mailbox_post(&control->mailbox, question) : -1;
    if (slot < 0) return ANSWER_NONE;
    for (uint64_t deadline = sys_deadline(patience_ms);
         sys_coarse_ns() < deadline && run_has_collector(control);)
        if (mailbox_await(&control->mailbox, slot, question, (uint64_t)LOOK_AGAIN_MS * NS_PER_MS)) break;
    return mailbox_collect(&control->mailbox, slot, question);
}
