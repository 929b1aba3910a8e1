#include "preload/process/environment.h"

#include <unistd.h>

#include "common/attachment.h"
#include "common/hash.h"
#include "preload/process/process.h"
#include "preload/process/sandbox.h"
#include "preload/process/symbols.h"

/* A longer environment is left alone, because the copy is made on the caller's stack. */
enum { ENTRIES_ON_STACK_MAX = 1024, FORMER_FOLDERS_MAX = 16 };

size_t environment_count(char *const *environment) {
    size_t count = 0;
    while (environment && environment[count]) count++;
    return count;
}

static char run_entry[sizeof RUN_VARIABLE + PATH_MAX];

/* The hashes of the paths that the folder has had. A shell holds on to the one that it started with. */
static uint64_t former_folders[FORMER_FOLDERS_MAX];
static _Atomic uint32_t moves;

void environment_follow_folder(const char *folder) {
    const char *known = text_after(run_entry, RUN_VARIABLE "=");
    if (known && !strcmp(known, folder)) return;
    if (known) former_folders[moves++ % FORMER_FOLDERS_MAX] = hash_bytes(known, strlen(known));
    struct text text = text_over(run_entry, sizeof run_entry);
    text_add(&text, RUN_VARIABLE "=", folder);
}

static bool lacks_run(char *const *environment) {
    const char *folder = environment_get(environment, RUN_VARIABLE);
    for (size_t i = 0; folder && i < moves && i < FORMER_FOLDERS_MAX; i++)
        if (former_folders[i] == hash_bytes(folder, strlen(folder))) return true;
    return !folder;
}

/* Copies an environment, with `entry` in place of any of the same name. `room` may be the same array. */
static __attribute__((nonnull(3))) char **copy_with(char *const *environment, char *entry, char **room) {
    size_t count = 0, name_length = strcspn(entry, "=") + 1;
    for (; environment && *environment; environment++)
        if (strncmp(*environment, entry, name_length) != 0) room[count++] = *environment;
    room[count++] = entry;
    room[count] = NULL;
    return room;
}

/* setenv would allocate, and in a shell it is the shell's own, which does not work before main. */
static void publish(char *entry) {
    size_t name_length = strcspn(entry, "=") + 1, count = environment_count(environ);
    bool is_present = false;
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environ[i], entry, name_length) != 0) continue;
        environ[i] = entry;
        is_present = true;
    }
    char **longer = is_present ? NULL : sys_map_private((count + 2) * sizeof *longer);
    if (!longer) return;
    environ = copy_with(environ, entry, longer);
    process.desk.environment = (uint64_t)longer;
    process.desk.environment_bytes = (count + 2) * sizeof *longer;
}

/* A relative path breaks at a chdir, and a bare name when a script replaces LD_LIBRARY_PATH. */
static bool needs_absolute_path(const char *item, size_t length) {
    const char *loaded = own_object()->l_name, *slash = strrchr(loaded, '/');
    const char *name = slash && !memchr(item, '/', length) ? slash + 1 : loaded;
    return name[0] != '/' && length == strlen(name) && !memcmp(item, name, length);
}

static char *with_absolute_library(char *entry) {
    const char *absolute = process.own_path;
    if (!absolute[0] || strpbrk(absolute, PRELOAD_SEPARATORS)) return entry;
    static char rewritten[2 * PATH_MAX];
    struct text text = text_over(rewritten, sizeof rewritten);
    text_add(&text, "LD_PRELOAD=");
    for (const char *at = entry + text.length; *at;) {
        size_t length = strcspn(at, PRELOAD_SEPARATORS);
        if (needs_absolute_path(at, length))
            text_add(&text, absolute);
        else
            text_add_bytes(&text, at, length);
        at += length;
        if (*at) text_add_bytes(&text, at++, 1);
    }
    return text.cut ? entry : rewritten;
}

void environment_publish(void) {
    for (char **entry = environ; entry && *entry; entry++)
        if (text_after(*entry, "LD_PRELOAD=")) *entry = with_absolute_library(*entry);
    environment_follow_folder(process.run.folder);
    publish(run_entry);
}

static char kept_text[ATTACH_VARIABLES_BYTES], *kept[ATTACH_VARIABLES_MAX + 1];

char **environment_keep(const char *variables) {
    memcpy(kept_text, variables, sizeof kept_text - 2);
    size_t count = 0;
    for (char *at = kept_text; *at && count < ATTACH_VARIABLES_MAX; at += strlen(at) + 1) kept[count++] = at;
    kept[count] = NULL;
    return kept;
}

/* The library is first in LD_PRELOAD, where `with_kept` has put it. */
static char *without_library(char *entry) {
    char *others = strchr(entry, ':');
    size_t name_length = strlen(PRELOAD_ENTRY);
    return others ? memmove(others + 1 - name_length, entry, name_length) : NULL;
}

void environment_withdraw(void) {
    char variables[ATTACH_VARIABLES_BYTES] = "", **left = environ;
    struct text text = text_over(variables, sizeof variables - 2);
    for (char **entry = environ; *entry; entry++) {
        bool is_preload = text_after(*entry, PRELOAD_ENTRY);
        if (is_preload || text_after(*entry, "MEMTRACK_")) {
            text_add_bytes(&text, *entry, is_preload ? strcspn(*entry, ":") : strlen(*entry));
            text_add_bytes(&text, "", 1);
            *entry = is_preload ? without_library(*entry) : NULL;
        }
        if (*entry) *left++ = *entry;
    }
    *left = NULL;
    environment_keep(variables);
}

/* A paused process starts memtrack's own commands. */
static bool passes_kept(void) {
    return *kept && process_records() && !process.pauses && run_is_attached(process.run.control);
}

static char **with_kept(char *const *environment, char **room, char preload[PATH_MAX]) {
    const char *others = environment_get(environment, "LD_PRELOAD");
    for (char **entry = kept; *entry; entry++) {
        bool is_joined = others && text_after(*entry, PRELOAD_ENTRY);
        if (is_joined) {
            struct text text = text_over(preload, PATH_MAX);
            text_add(&text, *entry, ":", others);
        }
        environment = copy_with(environment, is_joined ? preload : *entry, room);
    }
    return room;
}

void environment_make_room_for_sandbox(void) { publish(sandbox_entry()); }

bool environment_preloads_library(char *const *environment) {
    const char *preload = environment_get(environment, "LD_PRELOAD");
    return preload && strstr(preload, object_file_name(own_object()));
}

bool environment_passes_run_on(char *const *environment) {
    return passes_kept() || environment_preloads_library(environment);
}

size_t environment_room_for_run(char *const *environment) {
    bool is_preloaded = environment_preloads_library(environment);
    if (is_preloaded ? !sys_gate && !lacks_run(environment) : !passes_kept()) return 0;
    size_t count = environment_count(environment);
    return count < ENTRIES_ON_STACK_MAX ? count + 3 + ATTACH_VARIABLES_MAX : 0;
}

char *const *environment_with_run(char *const *environment, char **room, char preload[PATH_MAX]) {
    if (!environment_preloads_library(environment))
        environment = with_kept(environment, room, preload);
    else if (*run_entry && lacks_run(environment))
        environment = copy_with(environment, run_entry, room);
    return sys_gate ? copy_with(environment, sandbox_entry(), room) : environment;
}
