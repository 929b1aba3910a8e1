/* Takes the calls of memtrack.h and of its modules for other languages. */
#include "preload/hooks/next.h"
#include "preload/hooks/pools.h"
#include "preload/record/census.h"
#include "preload/record/residency.h"
#include "preload/record/start.h"
#include "preload/runtimes/runtimes.h"

static void count_down(_Atomic uint32_t *counter) {
    uint32_t count = *counter;
    while (count && !atomic_compare_exchange_weak(counter, &count, count - 1)) {
    }
}

static bool serve(const char *path, const char *request) {
    const char *begun = text_after(request, "begin/"), *ended = text_after(request, "end/");
    if (begun || ended) {
        residency_await_sample();
        if (begun) {
            census_begin_region(begun);
            process.open_regions++;
        } else {
            count_down(&process.open_regions);
        }
        runtimes_saw_region();
        record_metadata(&(struct metadata){.kind = begun ? METADATA_REGION_BEGIN : METADATA_REGION_END,
                                           .text = metadata_string(begun ? begun : ended)});
    } else if (text_after(request, "pause/")) {
        process.pauses++;
    } else if (text_after(request, "resume/")) {
        count_down(&process.pauses);
    } else if (!strcmp(path, MEMTRACK_POOL_REQUEST_)) {
        ((struct memtrack_pool_request_ *)path)->calls = &pool_calls;
    } else {
        return text_after(request, "active/");
    }
    return true;
}

/* The kernel has read the path by then, so it is safe to look at. */
EXPORT int access(const char *path, int mode) {
    int result = NEXT(access)(path, mode);
    const char *request = result && errno == ENOTDIR ? text_after(path, MEMTRACK_PATH_PREFIX) : NULL;
    return request && recording() && serve(path, request) ? 0 : result;
}
