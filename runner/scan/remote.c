#include "runner/scan/remote.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

size_t remote_read_some(uint32_t proc_id, uint64_t address, void *out, size_t size) {
    size_t done = 0;
    for (ssize_t count = 1; done < size && count > 0; done += (size_t)MAX(count, 0))
        count = process_vm_readv((pid_t)proc_id, &(struct iovec){(char *)out + done, size - done}, 1,
                                 &(struct iovec){(void *)(address + done), size - done}, 1, 0);
    return done;
}

char *remote_file(uint32_t proc_id, const char *name) {
    g_autofree char *path = g_strdup_printf("/proc/%u/%s", proc_id, name);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

/* From the state on. The name before it can hold anything. */
static char **stat_fields(uint32_t proc_id) {
    g_autofree char *text = remote_file(proc_id, "stat");
    const char *rest = text ? g_strrstr(text, ") ") : NULL;
    return g_strsplit(rest ? rest + 2 : "", " ", 0);
}

uint64_t remote_stat(uint32_t proc_id, int field) {
    enum { STATE_FIELD = 3 };
    g_auto(GStrv) fields = stat_fields(proc_id);
    return field - STATE_FIELD < (int)g_strv_length(fields) ? strtoull(fields[field - STATE_FIELD], NULL, 10)
                                                            : 0;
}

char remote_state(uint32_t proc_id) {
    g_auto(GStrv) fields = stat_fields(proc_id);
    return *(fields[0] ? fields[0] : "");
}

GArray *remote_threads(uint32_t proc_id) {
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree char *path = g_strdup_printf("/proc/%u/task", proc_id);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        uint32_t tid = (uint32_t)strtoul(name, NULL, 10);
        /* This finds the NUL too, which stands for one that has gone. */
        if (!strchr("ZX", remote_state(tid))) g_array_append_val(threads, tid);
    }
    return threads;
}
