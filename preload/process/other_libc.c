#include "preload/process/other_libc.h"

#include <unistd.h>

#include "common/text.h"
#include "preload/process/environment.h"
#include "preload/process/process.h"
#include "preload/process/symbols.h"

/* A path in two parts, so that it needs no room on the stack of a small thread. */
struct library_path {
    size_t folder_length; /* of `process.own_path` */
    const char *name;     /* NULL if there is no such library */
};

static struct library_path library_for(enum libc_kind kind) {
    const char *own = process.own_path, *slash = strrchr(own, '/');
    if (!slash || strpbrk(own, PRELOAD_SEPARATORS)) return (struct library_path){0};
    size_t folder = (size_t)(slash + 1 - own), home = process_home_length();
    if (kind == OWN_LIBC) return (struct library_path){folder, slash + 1};
    if (kind == LIBC_MUSL) return (struct library_path){folder, MUSL_FOLDER LIBRARY_NAME};
    return (struct library_path){home, home < folder ? LIBRARY_NAME : NULL};
}

static bool add_library(struct text *text, enum libc_kind kind) {
    struct library_path path = library_for(kind);
    if (!path.name) return false;
    const char *added = text->data + text->length;
    text_add_bytes(text, process.own_path, path.folder_length);
    text_add(text, path.name);
    return !text->cut && !SYS_CALL(SYS_faccessat, AT_FDCWD, added, R_OK);
}

bool other_libc_has_library(enum libc_kind kind, char buffer[PATH_MAX]) {
    struct text text = text_over(buffer, PATH_MAX);
    return kind == LIBC_UNKNOWN || kind == OWN_LIBC || add_library(&text, kind);
}

static bool item_is(const char *item, size_t length, const char *text) {
    return length == strlen(text) && !memcmp(item, text, length);
}

static bool names_library(const char *item, size_t length, enum libc_kind kind) {
    const struct link_map *own = own_object();
    if (kind == OWN_LIBC &&
        (item_is(item, length, own->l_name) || item_is(item, length, object_file_name(own))))
        return true;
    struct library_path path = library_for(kind);
    return path.name && length > path.folder_length && !memcmp(item, process.own_path, path.folder_length) &&
           item_is(item + path.folder_length, length - path.folder_length, path.name);
}

/* NULL if the list has no item that is wrong for a program of this kind. */
static const char *wrong_item(const char *list, enum libc_kind kind) {
    for (const char *at = list; kind != LIBC_UNKNOWN && at && *at; at += strspn(at, PRELOAD_SEPARATORS)) {
        size_t length = strcspn(at, PRELOAD_SEPARATORS);
        if (length && names_library(at, length, kind == LIBC_MUSL ? LIBC_GLIBC : LIBC_MUSL)) return at;
        at += length;
    }
    return NULL;
}

bool other_libc_needs_swap(char *const *environment, enum libc_kind kind) {
    return wrong_item(environment_get(environment, "LD_PRELOAD"), kind);
}

size_t other_libc_entry_bytes(char *const *environment) {
    const char *list = environment_get(environment, "LD_PRELOAD");
    return sizeof PRELOAD_ENTRY + (list ? strlen(list) : 0) + strlen(process.own_path) +
           sizeof MUSL_FOLDER LIBRARY_NAME;
}

static void write_entry(struct text entry, const char *list, enum libc_kind kind) {
    text_add(&entry, PRELOAD_ENTRY);
    bool is_first = true;
    for (const char *wrong; (wrong = wrong_item(list, kind)); is_first = false) {
        text_add_bytes(&entry, list, (size_t)(wrong - list));
        list = wrong + strcspn(wrong, PRELOAD_SEPARATORS);
        struct text with_library = entry;
        if (is_first && add_library(&with_library, kind))
            entry = with_library;
        else
            list += strspn(list, PRELOAD_SEPARATORS);
        entry.data[entry.length] = '\0';
    }
    text_add(&entry, list);
}

char *const *other_libc_swap(char *const *environment, enum libc_kind kind, char **room, char *entry) {
    write_entry(text_over(entry, other_libc_entry_bytes(environment)),
                environment_get(environment, "LD_PRELOAD"), kind);
    char **to = room;
    for (; *environment; environment++)
        if (!text_after(*environment, PRELOAD_ENTRY)) *to++ = *environment;
    if (*text_after(entry, PRELOAD_ENTRY)) *to++ = entry;
    *to = NULL;
    return room;
}

/* Another thread may be reading the old entry, so the new one has memory of its own. */
void other_libc_swap_in_place(enum libc_kind kind) {
    for (char **each = environ; each && *each; each++) {
        const char *list = text_after(*each, PRELOAD_ENTRY);
        if (!wrong_item(list, kind)) continue;
        size_t bytes = other_libc_entry_bytes((char *[]){*each, NULL});
        char *entry = sys_map_private(bytes);
        if (!entry) return;
        write_entry(text_over(entry, bytes), list, kind);
        __atomic_store_n(each, entry, __ATOMIC_RELEASE);
    }
}
