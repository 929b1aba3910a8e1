#include "preload/process/maps_file.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/sys.h"

static uint64_t take_number(char **at, unsigned base) {
    uint64_t value = 0;
    for (;; ++*at) {
        char c = **at;
        unsigned digit = (unsigned)(c >= '0' && c <= '9'   ? c - '0'
                                    : c >= 'a' && c <= 'f' ? c - 'a' + 10
                                                           : 16);
        if (digit >= base) break;
        value = value * base + digit;
    }
    if (**at) ++*at;
    return value;
}

static char *after_field(char *at) {
    at += strcspn(at, " ");
    return at + strspn(at, " ");
}

/* The kernel escapes only newlines. */
static void unescape(char *path) {
    for (char *escape; (escape = strstr(path, "\\012")); path = escape + 1) {
        *escape = '\n';
        memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
    }
}

static void set_path(struct mapping *mapping, char *path) {
    static const char suffix[] = " (deleted)";
    size_t length = strlen(path);
    mapping->deleted = length >= sizeof suffix && !strcmp(path + length - (sizeof suffix - 1), suffix);
    if (mapping->deleted) path[length - (sizeof suffix - 1)] = '\0';
    mapping->path = path;
}

static void visit_line(char *at, mapping_visitor *visit, void *context) {
    struct mapping mapping = {0};
    mapping.start = take_number(&at, 16);
    mapping.end = take_number(&at, 16);
    if (strnlen(at, 4) < 4 || at[2] != 'x') return;
    at = after_field(at);
    mapping.offset = take_number(&at, 16);
    at = after_field(at);
    mapping.inode = take_number(&at, 10);
    at += strspn(at, " ");
    unescape(at);
    set_path(&mapping, at);
    /* The kernel lists the vsyscall page, which is not in the address space. */
    if (mapping.start <= INT64_MAX) visit(&mapping, context);
}

int maps_file_read_text(mapping_visitor *visit, void *context) {
    int fd = sys_open("/proc/self/maps", O_RDONLY);
    if (fd < 0) return fd;
    char buffer[5 * PATH_MAX] = "";
    size_t held = 0;
    long count;
    while ((count = sys_read(fd, buffer + held, sizeof buffer - held)) > 0) {
        char *line = buffer, *end = buffer + held + count;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
            *newline = '\0';
            visit_line(line, visit, context);
        }
        held = (size_t)(end - line);
        memmove(buffer, line, held);
    }
    sys_close(fd);
    return (int)count;
}

/* The kernel's PROCMAP_QUERY, which older headers lack. */
struct map_query {
    uint64_t size, flags, address;
    uint64_t start, end, mapping_flags, page_size, offset, inode;
    uint32_t device_major, device_minor, name_size, build_id_size;
    uint64_t name, build_id;
};

#define MAP_QUERY _IOWR('f', 17, struct map_query)
enum { QUERY_EXECUTABLE = 0x04, QUERY_COVERING_OR_NEXT = 0x10 };

int maps_file_read(mapping_visitor *visit, void *context) {
    int fd = sys_open("/proc/self/maps", O_RDONLY);
    if (fd < 0) return fd;
    char name[PATH_MAX] = "";
    uint64_t address = 0;
    long error;
    for (;;) {
        struct map_query query = {.size = sizeof query,
                                  .flags = QUERY_EXECUTABLE | QUERY_COVERING_OR_NEXT,
                                  .address = address,
                                  .name_size = sizeof name,
                                  .name = (uint64_t)name};
        name[0] = '\0';
        if ((error = SYS_CALL(SYS_ioctl, fd, MAP_QUERY, &query))) break;
        struct mapping mapping = {
            .start = query.start, .end = query.end, .offset = query.offset, .inode = query.inode};
        set_path(&mapping, name);
        visit(&mapping, context);
        address = query.end;
    }
    sys_close(fd);
    if (!address) return maps_file_read_text(visit, context);
    return error == -ENOENT ? 0 : (int)error;
}
