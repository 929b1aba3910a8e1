#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

struct output {
    void (*write)(const void *data, FILE *out);
    const void *data;
};

static bool write_and_close(const struct output *output, FILE *out) {
    if (!out) return false;
    output->write(output->data, out);
    bool written = !ferror(out);
    return !fclose(out) && written;
}

static bool write_to_descriptor(int fd, const void *output) {
    return write_and_close(output, fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w"));
}

bool output_write(const char *path, void (*write)(const void *data, FILE *out), const void *data,
                  GError **error) {
    if (!strcmp(path, "-")) {
        write(data, stdout);
        return (!fflush(stdout) && !ferror(stdout)) ||
               fail(error, "cannot write to stdout: %s", g_strerror(errno));
    }
    struct output output = {write, data};
    /* A device, a FIFO or a link must stay what it is. */
    struct stat status;
    bool written = !lstat(path, &status) && !S_ISREG(status.st_mode)
                       ? write_and_close(&output, fopen(path, "we"))
                       : file_replace(path, 0666, write_to_descriptor, &output);
    return written || fail(error, "cannot write %s: %s", path, g_strerror(errno));
}
