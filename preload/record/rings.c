#include "preload/record/rings.h"

#include <errno.h>

#include "preload/process/aside.h"
#include "preload/process/process.h"
#include "preload/process/run_folder.h"
#include "preload/process/sandbox.h"

enum { WAIT_US = 500, PATIENCE_MS = 5000 };

struct attached_pool {
    struct pool pool;
    struct {
        void *memory;
        struct writer *writer;
    } rings[POOL_RINGS_MAX]; /* each is touched only by its ring's owner */
};

static struct attached_pool *_Atomic pools[POOLS_MAX];

struct request {
    struct attached_pool *attached;
    uint32_t number; /* of the pool or of the ring */
};

static int open_pool(void *data) {
    const struct request *request = data;
    struct run run;
    int error = run_folder_find(&run);
    return error ? error : pool_open(&run, request->number, &request->attached->pool);
}

static int grow_pool(void *data) {
    const struct request *request = data;
    struct run run;
    int error = run_folder_find(&run);
    return error ? error : pool_grow(&run, &request->attached->pool, request->number + 1);
}

static int map_ring(void *data) {
    const struct request *request = data;
    struct run run;
    int error = run_folder_find(&run);
    void *memory = error ? NULL : pool_map_ring(&run, &request->attached->pool, request->number);
    request->attached->rings[request->number].memory = memory;
    return memory ? 0 : error ? error : -ENOMEM;
}

static int attach_pool(uint32_t number) {
    if (pools[number]) return 0;
    struct attached_pool *attached = sys_map_private(sizeof *attached), *none = NULL;
    if (!attached) return sandbox_mapping_error();
    int error = aside(open_pool, &(struct request){attached, number});
    if (!error && atomic_compare_exchange_strong(&pools[number], &none, attached)) return 0;
    if (!error) pool_close(&attached->pool);
    sys_munmap(attached, sizeof *attached);
    return error;
}

/* A process that cannot write the pool's file waits for the collector to grow it. */
static int make_room(struct attached_pool *attached) {
    struct pool_header *header = attached->pool.header;
    uint32_t used = header->used;
    int error = aside(grow_pool, &(struct request){attached, used});
    for (uint64_t deadline = sys_deadline(PATIENCE_MS);
         error && sys_coarse_ns() < deadline && run_has_collector(process.run.control);) {
        sys_signal(&process.run.control->doorbell);
        sys_sleep_us(WAIT_US);
        if (header->ready > used) return 0;
    }
    return error;
}

/* Returns a ring's index, or -errno: -ESTALE if the next pool should be tried. */
static int claim_in(uint32_t number, uint32_t tid) {
    const struct run_control *control = process.run.control;
    if (number < control->closed_pools) return -ESTALE;
    int error = attach_pool(number), ring = -EAGAIN;
    while (!error && (ring = pool_claim(&pools[number]->pool, &process.identity, tid)) == -EAGAIN)
        error = make_room(pools[number]);

    /* The collector closes a pool and then looks for owners; this claims and then looks at the pool. */
    if (number < control->closed_pools) {
        if (ring >= 0) pool_unclaim(&pools[number]->pool, (uint32_t)ring);
        return -ESTALE;
    }
    if (error) return error == -EFBIG && pools[number] ? -ESTALE : error;
    return ring == -ENOSPC ? -ESTALE : ring;
}

static int prepare_ring(struct attached_pool *attached, uint32_t ring) {
    if (!attached->rings[ring].writer &&
        !(attached->rings[ring].writer = sys_map_private(sizeof(struct writer))))
        return sandbox_mapping_error();
    if (!attached->rings[ring].memory)
        attached->rings[ring].memory = pool_map_ring_beside_header(&attached->pool, ring);
    return attached->rings[ring].memory ? 0 : aside(map_ring, &(struct request){attached, ring});
}

struct writer *rings_claim(uint32_t tid, uint32_t thread, uint64_t ticks, int *error) {
    struct run_control *control = process.run.control;
    uint32_t number;
    int ring = -EMFILE;
    while ((number = control->newest_pool) < POOLS_MAX && (ring = claim_in(number, tid)) == -ESTALE)
        atomic_compare_exchange_strong(&control->newest_pool, &number, number + 1);
    if (ring < 0) {
        *error = ring;
        return NULL;
    }
    struct attached_pool *attached = pools[number];
    if ((*error = prepare_ring(attached, (uint32_t)ring))) {
        pool_unclaim(&attached->pool, (uint32_t)ring);
        return NULL;
    }
    struct writer *writer = attached->rings[ring].writer;
    writer_attach(writer, &attached->pool, (uint32_t)ring, attached->rings[ring].memory, thread, ticks);
    return writer;
}

void rings_disown(const struct writer *writer) {
    struct attached_pool *attached = pools[writer->events.lane.stream >> 16];
    uint32_t ring = writer->events.lane.stream & 0xffff;
    SYS_CALL(SYS_mmap, attached->rings[ring].memory, pool_ring_bytes(&attached->pool.geometry),
             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    attached->rings[ring].memory = NULL;
    attached->rings[ring].writer = NULL;
}

/* Another thread may have been replacing its writer's shadow at the fork, so no writer is used again. */
void rings_after_fork(void) {
    for (size_t number = 0; number < POOLS_MAX; number++)
        for (size_t ring = 0; pools[number] && ring < pools[number]->pool.header->used; ring++)
            pools[number]->rings[ring].writer = NULL;
}

bool rings_have_owner(uint32_t pid) {
    for (size_t number = 0; number < POOLS_MAX; number++)
        for (size_t ring = 0; pools[number] && ring < pools[number]->pool.header->used; ring++) {
            const struct ring_owner *owner = &pools[number]->pool.header->owners[ring];
            if (owner->pid == pid && owner->pid_namespace == process.identity.pid_namespace) return true;
        }
    return false;
}
