#include "preload/process/maps_file.h"

#include <limits.h>
#include <string.h>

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

static struct mapping parse(char *at) {
    static const char suffix[] = " (deleted)";
    struct mapping mapping = {0};
    mapping.start = take_number(&at, 16);
    mapping.end = take_number(&at, 16);
    mapping.executable = strnlen(at, 4) == 4 && at[2] == 'x';
    if (!mapping.executable) return mapping;
    at = after_field(at);
    mapping.offset = take_number(&at, 16);
    at = after_field(at);
    mapping.inode = take_number(&at, 10);
    at += strspn(at, " ");

    size_t length = strlen(at);
    mapping.deleted = length >= sizeof suffix && !strcmp(at + length - (sizeof suffix - 1), suffix);
    if (mapping.deleted) at[length - (sizeof suffix - 1)] = '\0';
    unescape(at);
    mapping.path = at;
    return mapping;
}

int maps_file_read(void (*visit)(const struct mapping *mapping, void *context), void *context) {
    int fd = sys_open("/proc/self/maps", O_RDONLY);
    if (fd < 0) return fd;
    char buffer[5 * PATH_MAX] = "";
    size_t held = 0;
    long count;
    while ((count = sys_read(fd, buffer + held, sizeof buffer - held)) > 0) {
        char *line = buffer, *end = buffer + held + count;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
            *newline = '\0';
            struct mapping mapping = parse(line);
            visit(&mapping, context);
        }
        held = (size_t)(end - line);
        memmove(buffer, line, held);
    }
    sys_close(fd);
    return (int)count;
}
