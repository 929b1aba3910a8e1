#include "common/ring_file.h"

#include <errno.h>
#include <sys/auxv.h>

enum {
    KIB = 1024,
    PROBES_MAX = 16,
    FULL_RINGS = 4,
    GROWING_SEGMENT_KIB = 256,
    OWNERS_KIB = 48,
    FULL_HEADER_KIB = 576
};

_Static_assert(sizeof(struct shortcuts) <= (size_t)(FULL_HEADER_KIB - OWNERS_KIB) * KIB,
               "the header holds the shortcuts");

const char *ring_file_path(const struct run *run, uint32_t number, char buffer[PATH_MAX]) {
    struct text path = run_path(run, RING_FILE_PREFIX, buffer);
    text_add_number(&path, number, 10);
    return buffer;
}

struct shortcuts *ring_file_shortcuts(const struct ring_file *ring_file) {
    return ring_file->geometry.header_kib >= FULL_HEADER_KIB
               ? (struct shortcuts *)((uint8_t *)ring_file->header + (size_t)OWNERS_KIB * KIB)
               : NULL;
}

size_t ring_file_ring_bytes(const struct ring_file_geometry *geometry) {
    return ((size_t)geometry->segment_kib[LANE_EVENTS] * EVENT_SEGMENTS +
            (size_t)geometry->segment_kib[LANE_METADATA] * METADATA_SEGMENTS) *
           KIB;
}

size_t ring_file_ring_offset(const struct ring_file_geometry *geometry, uint32_t ring) {
    return (size_t)geometry->header_kib * KIB + ring * ring_file_ring_bytes(geometry);
}

struct lane ring_file_lane(const struct ring_file *ring_file, uint32_t ring, void *ring_memory,
                           enum lane_kind kind) {
    size_t events_bytes = (size_t)ring_file->geometry.segment_kib[LANE_EVENTS] * KIB * EVENT_SEGMENTS;
    return (struct lane){
        .memory = (uint8_t *)ring_memory + (kind == LANE_METADATA ? events_bytes : 0),
        .segments = kind == LANE_METADATA ? METADATA_SEGMENTS : EVENT_SEGMENTS,
        .segment_bytes = ring_file->geometry.segment_kib[kind] * KIB,
        .stream = ring_file->number << 16 | ring,
        .kind = kind,
    };
}

/* The usual rings, or smaller and fewer under a limit on the size of files. */
static bool choose_geometry(struct ring_file_geometry *out) {
    static const struct ring_file_geometry choices[] = {
        {RING_FILE_RINGS_MAX, FULL_HEADER_KIB, {256, 32}}, {126, 4, {16, 8}}, {126, 4, {4, 8}}};
    uint64_t limit = sys_file_size_limit();
    size_t page_kib = getauxval(AT_PAGESZ) / KIB;
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        /* Each ring is mapped by itself, and pages can be as large as 64 KiB. */
        struct ring_file_geometry geometry = choices[i];
        if (geometry.header_kib < page_kib) geometry.header_kib = (uint16_t)page_kib;
        if (limit < ring_file_ring_offset(&geometry, 2) || ring_file_ring_bytes(&geometry) / KIB % page_kib)
            continue;
        uint64_t fitting = (limit - ring_file_ring_offset(&geometry, 0)) / ring_file_ring_bytes(&geometry);
        if (fitting < geometry.capacity) geometry.capacity = (uint16_t)fitting;
        *out = geometry;
        return true;
    }
    return false;
}

bool ring_file_read_geometry(const struct ring_file_header *header, struct ring_file_geometry *out) {
    uint64_t packed = header->geometry;
    struct ring_file_geometry geometry;
    memcpy(&geometry, &packed, sizeof geometry);
    if (geometry.capacity > RING_FILE_RINGS_MAX ||
        sizeof *header + geometry.capacity * sizeof *header->owners > ring_file_ring_offset(&geometry, 0))
        return false;
    for (int kind = 0; kind < LANE_COUNT; kind++)
        if (geometry.segment_kib[kind] < 4 || geometry.segment_kib[kind] > SEGMENT_BYTES_MAX / KIB)
            return false;
    *out = geometry;
    return true;
}

static int allocate(int fd, size_t start, size_t size) {
    long result;
    do {
        result = SYS_CALL(SYS_fallocate, fd, 0, start, size);
    } while (result == -EINTR);
    return (int)result;
}

/* Unlike ftruncate, this cannot shrink a file that another process has just grown. */
static int extend(int fd, size_t end) {
    long result = SYS_CALL(SYS_pwrite64, fd, "", 1, end - 1);
    return result < 0 ? (int)result : 0;
}

static int reserve(int fd, size_t start, size_t end) {
    if (end > sys_file_size_limit()) return -EFBIG;
    int error = allocate(fd, start, end - start);
    return error == -EOPNOTSUPP ? extend(fd, end) : error;
}

static bool starts_small(const struct ring_file_geometry *geometry, uint32_t ring) {
    return ring >= FULL_RINGS && geometry->segment_kib[LANE_EVENTS] >= GROWING_SEGMENT_KIB &&
           getauxval(AT_PAGESZ) == small_segment_bytes(LANE_EVENTS);
}

size_t small_segment_bytes(enum lane_kind kind) { return kind == LANE_EVENTS ? 4 * KIB : 8 * KIB; }

bool ring_is_small(const struct ring_file *ring_file, uint32_t ring, const void *ring_memory) {
    return starts_small(&ring_file->geometry, ring) && !((const struct segment *)ring_memory)->ring_is_grown;
}

static int reserve_ring(int fd, const struct ring_file *ring_file, uint32_t ring) {
    size_t start = ring_file_ring_offset(&ring_file->geometry, ring),
           end = ring_file_ring_offset(&ring_file->geometry, ring + 1);
    if (!starts_small(&ring_file->geometry, ring) || end >= sys_file_size_limit())
        return reserve(fd, start, end);
    /* The file must reach the ring's end, and the next ring needs that page anyway. */
    int error = allocate(fd, end, 1);
    for (int kind = 0; kind < LANE_COUNT; kind++) {
        struct lane lane = ring_file_lane(ring_file, ring, (void *)start, kind);
        for (uint32_t i = 0; !error && i < lane.segments; i++)
            error = allocate(fd, (size_t)lane_segment(&lane, i), small_segment_bytes(kind));
    }
    return error == -EOPNOTSUPP ? extend(fd, end) : error;
}

static int agree_on_geometry(int fd, struct ring_file_geometry *out) {
    _Alignas(struct ring_file_header) uint8_t start[sizeof(struct ring_file_header)] = {0};
    sys_pread(fd, start, sizeof start, 0);
    if (ring_file_read_geometry((struct ring_file_header *)start, out)) return 0;

    if (!choose_geometry(out)) return -EFBIG;
    int error = reserve(fd, 0, ring_file_ring_offset(out, 0));
    if (error) return error;
    struct ring_file_header *header = sys_map_shared(fd, sizeof *header, 0);
    if (!header) return -ENOMEM;
    uint64_t unset = 0, packed;
    memcpy(&packed, out, sizeof packed);
    atomic_compare_exchange_strong(&header->geometry, &unset, packed);
    error = ring_file_read_geometry(header, out) ? 0 : -EPROTO;
    sys_munmap(header, sizeof *header);
    return error;
}

int ring_file_open(const struct run *run, uint32_t number, struct ring_file *out) {
    char path[PATH_MAX];
    int fd = sys_open(ring_file_path(run, number, path), O_RDWR | O_CREAT | O_NOFOLLOW);
    if (fd < 0) return fd;
    struct ring_file ring_file = {.number = number};
    int error = agree_on_geometry(fd, &ring_file.geometry);
    if (!error && !(ring_file.header = sys_map_shared(fd, ring_file_ring_offset(&ring_file.geometry, 0), 0)))
        error = -ENOMEM;
    sys_close(fd);
    if (!error) *out = ring_file;
    return error;
}

void ring_file_close(struct ring_file *ring_file) {
    sys_munmap(ring_file->header, ring_file_ring_offset(&ring_file->geometry, 0));
}

int ring_file_grow(const struct run *run, struct ring_file *ring_file, uint32_t rings) {
    if (rings > ring_file->geometry.capacity) rings = ring_file->geometry.capacity;
    uint32_t ready = ring_file->header->ready;
    if (ready >= rings) return 0;
    char path[PATH_MAX];
    int fd = sys_open(ring_file_path(run, ring_file->number, path), O_RDWR | O_NOFOLLOW);
    if (fd < 0) return fd;
    int error = 0;
    for (uint32_t ring = ready; !error && ring < rings; ring++) error = reserve_ring(fd, ring_file, ring);
    sys_close(fd);
    while (!error && ready < rings &&
           !atomic_compare_exchange_weak(&ring_file->header->ready, &ready, rings)) {
    }
    return error;
}

int ring_file_grow_ring(const struct run *run, const struct ring_file *ring_file, uint32_t ring,
                        void *ring_memory) {
    if (!ring_is_small(ring_file, ring, ring_memory)) return 0;
    char path[PATH_MAX];
    int fd = sys_open(ring_file_path(run, ring_file->number, path), O_RDWR | O_NOFOLLOW);
    if (fd < 0) return fd;
    int error = reserve(fd, ring_file_ring_offset(&ring_file->geometry, ring),
                        ring_file_ring_offset(&ring_file->geometry, ring + 1));
    sys_close(fd);
    if (!error) ((struct segment *)ring_memory)->ring_is_grown = true;
    return error;
}

/* Reading ahead would bring in the parts that have no space, and make them resident in the program. */
static void *without_reading_ahead(const struct ring_file *ring_file, uint32_t ring, void *memory) {
    if (memory && starts_small(&ring_file->geometry, ring))
        SYS_CALL(SYS_madvise, memory, ring_file_ring_bytes(&ring_file->geometry), MADV_RANDOM);
    return memory;
}

void *ring_file_map_ring_beside_header(const struct ring_file *ring_file, uint32_t ring) {
    size_t offset = ring_file_ring_offset(&ring_file->geometry, ring);
    size_t size = offset + ring_file_ring_bytes(&ring_file->geometry);
    uint8_t *file = sys_mapping(SYS_CALL(SYS_mremap, ring_file->header, 0, size, MREMAP_MAYMOVE));
    if (!file) return NULL;
    sys_munmap(file, offset);
    return without_reading_ahead(ring_file, ring, file + offset);
}

void *ring_file_map_ring(const struct run *run, const struct ring_file *ring_file, uint32_t ring) {
    char path[PATH_MAX];
    int fd = sys_open(ring_file_path(run, ring_file->number, path), O_RDWR | O_NOFOLLOW);
    if (fd < 0) return NULL;
    void *memory = sys_map_shared(fd, ring_file_ring_bytes(&ring_file->geometry),
                                  ring_file_ring_offset(&ring_file->geometry, ring));
    sys_close(fd);
    return without_reading_ahead(ring_file, ring, memory);
}

/* A reused pid or tid only makes a ring look busy for longer. */
static bool has_ended(const struct ring_owner *owner, uint64_t claim, const struct process_identity *asking) {
    if (claim == CLAIM_NONE || claim == CLAIM_CHANGING) return claim == CLAIM_NONE;
    if (claim >> 32 == asking->id) return SYS_CALL(SYS_tgkill, asking->pid, (uint32_t)claim, 0) == -ESRCH;
    if (!asking->pid_namespace || owner->pid_namespace != asking->pid_namespace) return false;
    return owner->pid == asking->pid || SYS_CALL(SYS_kill, owner->pid, 0) == -ESRCH;
}

static bool take(struct ring_owner *owner, const struct process_identity *process, uint32_t tid) {
    uint64_t claim = owner->claim;
    if (!has_ended(owner, claim, process) ||
        !atomic_compare_exchange_strong(&owner->claim, &claim, CLAIM_CHANGING))
        return false;
    owner->pid = process->pid;
    owner->pid_namespace = process->pid_namespace;
    owner->claim = (uint64_t)process->id << 32 | tid;
    return true;
}

int ring_file_claim(struct ring_file *ring_file, const struct process_identity *process, uint32_t tid) {
    struct ring_file_header *header = ring_file->header;
    uint32_t used = header->used;
    uint32_t probes = used < PROBES_MAX || used == ring_file->geometry.capacity ? used : PROBES_MAX;
    uint32_t first = atomic_fetch_add(&header->probe, PROBES_MAX);
    for (uint32_t i = 0; i < probes; i++)
        if (take(&header->owners[(first + i) % used], process, tid)) return (int)((first + i) % used);

    while ((used = header->used) < header->ready)
        if (atomic_compare_exchange_strong(&header->used, &used, used + 1) &&
            take(&header->owners[used], process, tid))
            return (int)used;
    return used < ring_file->geometry.capacity ? -EAGAIN : -ENOSPC;
}

void ring_file_unclaim(struct ring_file *ring_file, uint32_t ring) {
    ring_file->header->owners[ring].claim = CLAIM_NONE;
}

uint32_t pid_namespace_id(void) {
    struct stat status;
    return sys_stat("/proc/self/ns/pid", &status) ? 0 : (uint32_t)status.st_ino;
}
