#include "symbolizer/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbolizer/base/error.h"

bool output_write(const char *path, bool is_private, void (*write)(const void *data, FILE *out),
                  const void *data, GError **error) {
    if (!strcmp(path, "-")) {
        write(data, stdout);
        return (!fflush(stdout) && !ferror(stdout)) ||
               fail(error, "cannot write to stdout: %s", g_strerror(errno));
    }
    struct stat status;
    bool in_place = !lstat(path, &status) && !S_ISREG(status.st_mode);
    g_autofree char *partial = in_place ? NULL : g_strconcat(path, ".XXXXXX", NULL);
    int fd = in_place ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)
                      : g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, is_private ? 0600 : 0666);
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    if (out) write(data, out);
    bool written = out && !ferror(out);
    if (out) written &= fclose(out) == 0;
    if (written && (in_place || !rename(partial, path))) return true;
    fail(error, "cannot write %s: %s", path, g_strerror(errno));
    if (fd >= 0 && partial) unlink(partial);
    return false;
}
