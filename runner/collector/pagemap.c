#include "runner/collector/pagemap.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    RUNS_AT_ONCE = 512,
    ENTRIES_AT_ONCE = 4096,
    /* The process cannot map or unmap during a call, so each is kept to about a third of a millisecond. */
    PAGES_AT_ONCE = 1 << 16,
    /* PAGEMAP_SCAN's categories */
    IS_FILE = 1 << 2,
    IS_PRESENT = 1 << 3,
    IS_SWAPPED = 1 << 4,
    IS_ZERO_PAGE = 1 << 5,
    /* The bits of an entry */
    EXCLUSIVE_BIT = 56,
    FILE_BIT = 61,
    SWAPPED_BIT = 62,
    PRESENT_BIT = 63,
};

/* `struct pm_scan_arg`, which older kernels' headers lack. */
struct scan_request {
    uint64_t size, flags, start, end, reached, runs, run_count, most_pages;
    uint64_t inverted, all_of, any_of, returned;
};

static int scan(int fd, uint64_t start, uint64_t end, bool with_swapped, GArray *out) {
    struct {
        uint64_t start, end, categories;
    } runs[RUNS_AT_ONCE] = {0};
    while (start < end) {
        struct scan_request request = {.size = sizeof request,
                                       .start = start,
                                       .end = end,
                                       .runs = (uint64_t)runs,
                                       .run_count = RUNS_AT_ONCE,
                                       .most_pages = PAGES_AT_ONCE,
                                       .inverted = IS_ZERO_PAGE,
                                       .all_of = IS_ZERO_PAGE,
                                       .any_of = IS_PRESENT | (with_swapped ? IS_SWAPPED : 0),
                                       .returned = IS_FILE};
        int count = ioctl(fd, _IOWR('f', 16, struct scan_request), &request);
        if (count < 0) return -errno;
        for (int i = 0; i < count; i++)
            page_runs_add(out, (struct page_run){runs[i].start, runs[i].end,
                                                 runs[i].categories ? SHARING_FILE : SHARING_NONE});
        if (request.reached <= start) return -ESRCH;
        start = request.reached;
    }
    return 0;
}

static int read_entries(int fd, uint64_t start, uint64_t end, bool with_swapped, GArray *out) {
    uint64_t entries[ENTRIES_AT_ONCE], page = (uint64_t)getpagesize();
    while (start < end) {
        ssize_t size = pread(fd, entries, MIN((end - start) / page, ENTRIES_AT_ONCE) * sizeof *entries,
                             (off_t)(start / page * sizeof *entries));
        if (size <= 0) return size ? -errno : -ESRCH;
        for (const uint64_t *entry = entries; entry < entries + size / sizeof *entries;
             entry++, start += page) {
            if (!(*entry >> (with_swapped ? SWAPPED_BIT : PRESENT_BIT))) continue;
            enum page_sharing sharing = *entry >> FILE_BIT & 1        ? SHARING_FILE
                                        : *entry >> EXCLUSIVE_BIT & 1 ? SHARING_NONE
                                                                      : SHARING_FORK;
            page_runs_add(out, (struct page_run){start, start + page, sharing});
        }
    }
    return 0;
}

int pagemap_scan(int fd, uint64_t start, uint64_t end, GArray *out) {
    return scan(fd, start, end, false, out);
}

int pagemap_read(int fd, uint64_t start, uint64_t end, GArray *out) {
    return read_entries(fd, start, end, false, out);
}

int pagemap_list_used(int fd, uint64_t start, uint64_t end, GArray *out) {
    return scan(fd, start, end, true, out) ? read_entries(fd, start, end, true, g_array_set_size(out, 0)) : 0;
}

bool pagemap_is_alive(int fd) { return pread(fd, &(uint64_t){0}, sizeof(uint64_t), 0) > 0; }
