#include "preload/process/log.h"

#include <poll.h>

#include "common/text.h"
#include "preload/base.h"
#include "preload/process/libc.h"

enum { STDERR = 2, LINE_BYTES = 640 };

static struct stat original;

void log_init(void) { sys_fstat(STDERR, &original); }

/* A write must not land in a file of the program's, nor raise SIGPIPE or SIGXFSZ. */
static bool can_write(void) {
    struct stat now;
    if (sys_fstat(STDERR, &now) || now.st_dev != original.st_dev || now.st_ino != original.st_ino)
        return false;
    if (S_ISREG(now.st_mode)) return (uint64_t)now.st_size + LINE_BYTES <= sys_file_size_limit();
    struct pollfd stream = {.fd = STDERR, .events = POLLOUT};
    struct timespec patience = {.tv_nsec = 100L * NS_PER_MS};
    return SYS_CALL(SYS_ppoll, &stream, 1, &patience) == 1 && stream.revents == POLLOUT;
}

void log_strings(const char *const *strings) {
    char buffer[LINE_BYTES];
    struct text line = text_over(buffer, sizeof buffer);
    text_add(&line, "memtrack: ");
    text_add_all(&line, strings);
    for (size_t i = 0; i < line.length; i++)
        if ((unsigned char)buffer[i] < ' ') buffer[i] = '?';
    buffer[line.length] = '\n';
    if (can_write()) SYS_CALL(SYS_write, STDERR, buffer, line.length + 1);
}

const char *error_text(int error) {
    if (error == SYS_REFUSED) return SYS_REFUSED_TEXT;
    const char *text = libc_error_text(-error);
    return text ? text : "Unknown error";
}
