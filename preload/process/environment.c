#include "preload/process/environment.h"

#include <unistd.h>

#include "common/hash.h"
#include "preload/process/process.h"
#include "preload/process/sandbox.h"
#include "preload/process/symbols.h"

#define PRELOAD_SEPARATORS ": "

/* A longer environment is left alone, because the copy is made on the caller's stack. */
enum { ENTRIES_ON_STACK_MAX = 1024, FORMER_FOLDERS_MAX = 16 };

static size_t count_entries(char *const *environment) {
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
static char **copy_with(char *const *environment, char *entry, char **room) {
    size_t count = 0, name_length = strcspn(entry, "=") + 1;
    for (; environment && *environment; environment++)
        if (strncmp(*environment, entry, name_length) != 0) room[count++] = *environment;
    room[count++] = entry;
    room[count] = NULL;
    return room;
}

/* setenv would allocate, and in a shell it is the shell's own, which does not work before main. */
static void publish(char *entry) {
    size_t name_length = strcspn(entry, "=") + 1, count = count_entries(environ);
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

void environment_make_room_for_sandbox(void) { publish(sandbox_entry()); }

bool environment_preloads_library(char *const *environment) {
    const char *preload = environment_get(environment, "LD_PRELOAD");
    return preload && strstr(preload, object_file_name(own_object()));
}

size_t environment_room_for_run(char *const *environment) {
    if (!(sys_gate || lacks_run(environment)) || !environment_preloads_library(environment)) return 0;
    size_t count = count_entries(environment);
    return count < ENTRIES_ON_STACK_MAX ? count + 3 : 0;
}

char *const *environment_with_run(char *const *environment, char **room) {
    if (*run_entry && lacks_run(environment)) environment = copy_with(environment, run_entry, room);
    return sys_gate ? copy_with(environment, sandbox_entry(), room) : environment;
}
