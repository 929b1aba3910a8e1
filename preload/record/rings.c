#include "preload/record/rings.h"

#include <errno.h>

#include "preload/process/isolated_call.h"
#include "preload/process/process.h"
#include "preload/process/run_folder.h"
#include "preload/process/sandbox.h"

enum { WAIT_US = 500, PATIENCE_MS = 5000, CLAIM_PATIENCE_US = 20000 };

struct attached_ring_file {
    struct ring_file ring_file;
    struct {
        void *memory;
        struct writer *writer;
    } rings[RING_FILE_RINGS_MAX]; /* each is touched only by its ring's owner */
};

static struct attached_ring_file *_Atomic ring_files[RING_FILES_MAX];

static _Atomic uint32_t claims; /* in progress */
static struct writer *retired;

struct request {
    struct attached_ring_file *attached;
    uint32_t number; /* of the ring file or of the ring */
};

static int open_ring_file(void *data) {
    const struct request *request = data;
    struct run run;
    int error = run_folder_find(&run);
    return error ? error : ring_file_open(&run, request->number, &request->attached->ring_file);
}

static int grow_ring_file(void *data) {
    const struct request *request = data;
    struct run run;
    int error = run_folder_find(&run);
    return error ? error : ring_file_grow(&run, &request->attached->ring_file, request->number + 1);
}

static int map_ring(void *data) {
    const struct request *request = data;
    struct run run;
    int error = run_folder_find(&run);
    void *memory = error ? NULL : ring_file_map_ring(&run, &request->attached->ring_file, request->number);
    request->attached->rings[request->number].memory = memory;
    return memory ? 0 : error ? error : -ENOMEM;
}

static int attach_ring_file(uint32_t number) {
    if (ring_files[number]) return 0;
    struct attached_ring_file *attached = sys_map_private(sizeof *attached), *none = NULL;
    if (!attached) return sandbox_mapping_error();
    int error = isolated_call(open_ring_file, &(struct request){attached, number});
    if (!error && atomic_compare_exchange_strong(&ring_files[number], &none, attached)) return 0;
    if (!error) ring_file_close(&attached->ring_file);
    sys_unmap_private(attached, sizeof *attached);
    return error;
}

/* A process that cannot write the ring file's file waits for the collector to grow it. */
static int make_room(struct attached_ring_file *attached) {
    struct ring_file_header *header = attached->ring_file.header;
    uint32_t used = header->used;
    int error = isolated_call(grow_ring_file, &(struct request){attached, used});
    for (uint64_t deadline = sys_deadline(PATIENCE_MS);
         error && sys_coarse_ns() < deadline && run_has_collector(process.run.control);) {
        sys_signal(&process.run.control->doorbell);
        sys_sleep_us(WAIT_US);
        if (header->ready > used) return 0;
    }
    return error;
}

/* Returns a ring's index, or -errno: -ESTALE if the next ring file should be tried. */
static int claim_in(uint32_t number, uint32_t tid) {
    const struct run_control *control = process.run.control;
    if (number < control->closed_ring_files) return -ESTALE;
    int error = attach_ring_file(number), ring = -EAGAIN;
    while (!error &&
           (ring = ring_file_claim(&ring_files[number]->ring_file, &process.identity, tid)) == -EAGAIN)
        error = make_room(ring_files[number]);

    /* The collector closes a ring file and then looks for owners; this claims and then looks at the ring
     * file. */
    if (number < control->closed_ring_files) {
        if (ring >= 0) ring_file_unclaim(&ring_files[number]->ring_file, (uint32_t)ring);
        return -ESTALE;
    }
    if (error) return error == -EFBIG && ring_files[number] ? -ESTALE : error;
    return ring == -ENOSPC ? -ESTALE : ring;
}

static int prepare_ring(struct attached_ring_file *attached, uint32_t ring) {
    if (!attached->rings[ring].writer &&
        !(attached->rings[ring].writer = sys_map_private(sizeof(struct writer))))
        return sandbox_mapping_error();
    if (!attached->rings[ring].memory)
        attached->rings[ring].memory = ring_file_map_ring_beside_header(&attached->ring_file, ring);
    return attached->rings[ring].memory ? 0 : isolated_call(map_ring, &(struct request){attached, ring});
}

static struct writer *claim(uint32_t tid, uint32_t thread, uint64_t ticks, int *error) {
    struct run_control *control = process.run.control;
    uint32_t number;
    int ring = -EMFILE;
    while ((number = control->newest_ring_file) < RING_FILES_MAX && (ring = claim_in(number, tid)) == -ESTALE)
        atomic_compare_exchange_strong(&control->newest_ring_file, &number, number + 1);
    if (ring < 0) {
        *error = ring;
        return NULL;
    }
    struct attached_ring_file *attached = ring_files[number];
    if ((*error = prepare_ring(attached, (uint32_t)ring))) {
        ring_file_unclaim(&attached->ring_file, (uint32_t)ring);
        return NULL;
    }
    struct writer *writer = attached->rings[ring].writer;
    writer_attach(writer, &attached->ring_file, (uint32_t)ring, attached->rings[ring].memory, thread, ticks);
    writer->owner_tid = tid;
    return writer;
}

struct writer *rings_claim(uint32_t tid, uint32_t thread, uint64_t ticks, int *error) {
    claims++;
    *error = 0;
    struct writer *writer = process.stopped ? NULL : claim(tid, thread, ticks, error);
    claims--;
    return writer;
}

void rings_let_go(void) {
    for (int waited = 0; claims && waited < CLAIM_PATIENCE_US; waited += WAIT_US) sys_sleep_us(WAIT_US);
    for (size_t number = 0; number < RING_FILES_MAX; number++) {
        struct attached_ring_file *attached = ring_files[number];
        if (!attached) continue;
        const struct ring_file_geometry *geometry = &attached->ring_file.geometry;
        for (size_t ring = 0; ring < geometry->capacity; ring++)
            if (attached->rings[ring].memory)
                sys_map_over(attached->rings[ring].memory, ring_file_ring_bytes(geometry));
        sys_map_over(attached->ring_file.header, ring_file_ring_offset(geometry, 0));
    }
}

static void free_unused_writers(void) {
    for (struct writer **link = &retired, *writer; (writer = *link);) {
        if (writer->owner_tid && SYS_CALL(SYS_tgkill, sys_getpid(), writer->owner_tid, 0) != -ESRCH) {
            link = &writer->next_retired;
            continue;
        }
        *link = writer->next_retired;
        sys_munmap(writer->events.lane.memory, ring_file_ring_bytes(&writer->ring_file->geometry));
        shadow_deinit(&writer->shadow);
        sys_unmap_private(writer, sizeof *writer);
    }
}

bool rings_forget(void) {
    if (claims) return false;
    for (size_t number = 0; number < RING_FILES_MAX; number++) {
        const struct attached_ring_file *attached = atomic_exchange(&ring_files[number], NULL);
        for (size_t ring = 0; attached && ring < RING_FILE_RINGS_MAX; ring++) {
            struct writer *writer = attached->rings[ring].writer;
            if (!writer || !writer->ring_file) continue;
            writer->next_retired = retired;
            retired = writer;
        }
    }
    free_unused_writers();
    return true;
}

void rings_disown(const struct writer *writer) {
    struct attached_ring_file *attached = ring_files[writer->events.lane.stream >> 16];
    uint32_t ring = writer->events.lane.stream & 0xffff;
    sys_map_over(attached->rings[ring].memory, ring_file_ring_bytes(&attached->ring_file.geometry));
    attached->rings[ring].memory = NULL;
    attached->rings[ring].writer = NULL;
}

/* Another thread may have been replacing its writer's shadow at the fork, so no writer is used again. */
void rings_after_fork(void) {
    claims = 0;
    retired = NULL;
    for (size_t number = 0; number < RING_FILES_MAX; number++)
        for (size_t ring = 0; ring_files[number] && ring < ring_files[number]->ring_file.header->used; ring++)
            ring_files[number]->rings[ring].writer = NULL;
}

bool rings_have_owner(uint32_t pid) {
    for (size_t number = 0; number < RING_FILES_MAX; number++)
        for (size_t ring = 0; ring_files[number] && ring < ring_files[number]->ring_file.header->used;
             ring++) {
            const struct ring_owner *owner = &ring_files[number]->ring_file.header->owners[ring];
            if (owner->pid == pid && owner->pid_namespace == process.identity.pid_namespace) return true;
        }
    return false;
}
