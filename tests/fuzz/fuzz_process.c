/* What is read of a running process: its list of mappings, its seccomp filter, and changes to its pages. */
#include "base/areas.h"
#include "base/page_runs.h"
#include "common/seccomp_filter.h"
#include "tests/fuzz/scratch.h"

enum { PAGE_BITS = 12 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *maps = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GArray) areas = areas_parse(maps);
    for (guint i = 0; i + 2 < areas->len; i++) {
        const struct area *area = areas_first(areas) + i, *found = areas_find(areas, area->start);
        g_assert(!found || (found->start <= area->start && area->start < found->end));
        area_is_arena(area);
        area_is_above_guard(area);
    }

    g_autofree struct sock_filter *filter = g_memdup2(data, size);
    seccomp_filter_run(filter, size / sizeof *filter, &(struct seccomp_data){.nr = (int)size});

    struct cursor piece = cursor_over(data, size);
    uint64_t end = 0;
    for (struct page_run change = {0}; page_runs_read_change(&piece, PAGE_BITS, &change); end = change.end)
        g_assert(end <= change.start && change.start <= change.end);
    return 0;
}
