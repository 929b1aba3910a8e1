#include "preload/process/environment.h"

#include <unistd.h>

#include "preload/process/process.h"
#include "preload/process/symbols.h"

#define PRELOAD_SEPARATORS ": "

/* A longer environment is left alone, because the copy is made on the caller's stack. */
enum { ENTRIES_ON_STACK_MAX = 1024 };

static size_t count_entries(char *const *environment) {
    size_t count = 0;
    while (environment && environment[count]) count++;
    return count;
}

static char *run_entry(void) {
    static char entry[sizeof RUN_VARIABLE + PATH_MAX];
    if (!entry[0]) {
        struct text text = text_over(entry, sizeof entry);
        text_add(&text, RUN_VARIABLE "=", process.run.folder);
    }
    return entry;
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

/* setenv would allocate, and in a shell it is the shell's own, which does not work before main. */
void environment_publish(void) {
    size_t count = count_entries(environ);
    bool has_run = false;
    for (size_t i = 0; i < count; i++) {
        if (text_after(environ[i], "LD_PRELOAD=")) environ[i] = with_absolute_library(environ[i]);
        if (!text_after(environ[i], RUN_VARIABLE "=")) continue;
        environ[i] = run_entry();
        has_run = true;
    }
    char **longer = has_run ? NULL : sys_map_private((count + 2) * sizeof *longer);
    if (longer) environ = (char **)environment_with_run(environ, longer);
}

bool environment_preloads_library(char *const *environment) {
    const char *preload = environment_get(environment, "LD_PRELOAD");
    return preload && strstr(preload, object_file_name(own_object()));
}

size_t environment_room_for_run(char *const *environment) {
    if (environment_get(environment, RUN_VARIABLE) || !environment_preloads_library(environment)) return 0;
    size_t count = count_entries(environment);
    return count < ENTRIES_ON_STACK_MAX ? count + 2 : 0;
}

char *const *environment_with_run(char *const *environment, char **room) {
    size_t count = count_entries(environment);
    for (size_t i = 0; i < count; i++) room[i] = environment[i];
    room[count] = run_entry();
    room[count + 1] = NULL;
    return room;
}
