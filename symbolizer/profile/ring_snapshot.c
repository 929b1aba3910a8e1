#include "symbolizer/profile/ring_snapshot.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/processes.h"
#include "common/ring_file.h"

struct mapped_ring_file {
    struct ring_file ring_file;
    uint64_t size;
    uint32_t rings; /* that lie inside the file */
    bool whole;
};

/* A ring file that has gone or is still being set up holds nothing, and is no damage. */
static struct mapped_ring_file map_ring_file(const char *path, uint32_t number) {
    struct mapped_ring_file mapped = {.ring_file.number = number};
    int fd = open_regular(path, &mapped.size);
    mapped.whole = fd < 0 ? errno == ENOENT : !mapped.size;
    if (fd < 0) return mapped;
    void *memory = mapped.size >= sizeof(struct ring_file_header)
                       ? mmap(NULL, mapped.size, PROT_READ, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    if (memory == MAP_FAILED) {
        close(fd);
        return mapped;
    }
    madvise(memory, mapped.size, MADV_RANDOM); /* small rings have holes */
    struct ring_file_header *header = mapped.ring_file.header = memory;
    struct ring_file_geometry *geometry = &mapped.ring_file.geometry;
    uint32_t used = header->used;
    mapped.whole = !header->geometry && !used;
    if (ring_file_read_geometry(header, geometry) && used <= geometry->capacity) {
        struct stat now;
        mapped.whole = !fstat(fd, &now) && ring_file_ring_offset(geometry, used) <= (uint64_t)now.st_size;
        while (mapped.rings < used && ring_file_ring_offset(geometry, mapped.rings + 1) <= mapped.size)
            mapped.rings++;
    }
    close(fd);
    return mapped;
}

static void unmap_ring_file(struct mapped_ring_file *mapped) {
    if (mapped->ring_file.header) munmap(mapped->ring_file.header, mapped->size);
}

/*
 * Unlike a bare pid, this is not fooled by reuse, by a zombie, or by a profile from another machine. The
 * process can know the file under another path, and on overlayfs with another device.
 */
static bool maps_file(uint32_t pid, uint64_t inode, const char *name) {
    g_autofree char *path = g_strdup_printf("/proc/%u/maps", pid), *maps = NULL;
    g_autofree char *pattern = g_strdup_printf(" %" G_GUINT64_FORMAT " +/.*/\\Q%s\\E$", inode, name);
    return g_file_get_contents(path, &maps, NULL, NULL) &&
           g_regex_match_simple(pattern, maps, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

void ring_file_find_running(const char *path, bool is_collected, GHashTable *running) {
    struct mapped_ring_file mapped = map_ring_file(path, 0);
    struct stat status;
    g_autofree char *name = stat(path, &status) ? NULL : g_path_get_basename(path);
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    for (uint32_t ring = 0; name && ring < mapped.rings; ring++) {
        const struct ring_owner *owner = &mapped.ring_file.header->owners[ring];
        uint64_t claim = owner->claim;
        void *id = GUINT_TO_POINTER(claim >> 32);
        if (claim == CLAIM_NONE || claim == CLAIM_CHANGING || !g_hash_table_add(asked, id)) continue;
        uint32_t pid = proc_find(owner->pid, owner->pid_namespace);
        if (pid ? maps_file(pid, status.st_ino, name) : is_collected) g_hash_table_add(running, id);
    }
    unmap_ring_file(&mapped);
}

static void snapshot_lane(const struct lane *lane, GArray *chunks) {
    g_autofree uint8_t *copy = g_malloc(lane_capacity(lane));
    for (uint32_t i = 0; i < lane->segments; i++) {
        struct segment_view view;
        if (!segment_read(lane, lane_segment(lane, i), copy, &view)) continue;
        struct chunk chunk = {.header = chunk_header_for(lane, &view), .bytes = g_memdup2(copy, view.size)};
        g_array_append_val(chunks, chunk);
    }
}

bool ring_file_snapshot(const char *path, uint32_t number, GArray *chunks) {
    struct mapped_ring_file mapped = map_ring_file(path, number);
    for (uint32_t ring = 0; ring < mapped.rings; ring++) {
        void *memory =
            (uint8_t *)mapped.ring_file.header + ring_file_ring_offset(&mapped.ring_file.geometry, ring);
        for (int kind = 0; kind < LANE_COUNT; kind++) {
            struct lane lane = ring_file_lane(&mapped.ring_file, ring, memory, kind);
            snapshot_lane(&lane, chunks);
        }
    }
    unmap_ring_file(&mapped);
    return mapped.whole;
}
