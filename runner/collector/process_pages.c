#include "runner/collector/process_pages.h"

#include <errno.h>
#include <string.h>

#include "base/matching.h"
#include "common/ring_file.h"

enum { GUARD_BYTES_MAX = 64 << 10, ARENA_BYTES = 64 << 20 };

#define FAMILY_SOURCE (UINT64_C(1) << 32)

struct page_reader {
    GHashTable *files; /* a device, an inode and a name, to a number */
    bool lacks_scan;
    void (*emit)(struct metadata *metadata, void *context);
    void *context;
};

/* A line of /proc/PID/maps. */
struct area {
    uint64_t start, end, offset;
    const char *protection;
    const char *identity; /* from the device on */
    const char *name;
    bool has_file;
    uint32_t kind;
};

struct page_reader *page_reader_new(void (*emit)(struct metadata *metadata, void *context), void *context) {
    struct page_reader reader = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), false, emit,
                                 context};
    return g_memdup2(&reader, sizeof reader);
}

void page_reader_free(struct page_reader *reader) {
    g_hash_table_unref(reader->files);
    g_free(reader);
}

static bool parse_area(char *line, struct area *out) {
    char *at;
    struct area area = {.start = g_ascii_strtoull(line, &at, 16)};
    if (*at != '-') return false;
    area.end = g_ascii_strtoull(at + 1, &at, 16);
    if (strnlen(at, sizeof " rwxp ") < sizeof " rwxp ") return false;
    area.protection = at + 1;
    area.offset = g_ascii_strtoull(at + strlen(" rwxp "), &at, 16);
    area.identity = at += *at == ' ';
    area.has_file =
        g_ascii_strtoull(at + strcspn(at, " "), &at, 10) || !g_str_has_prefix(area.identity, "00:00");
    area.name = at + strspn(at, " ");
    *out = area;
    return true;
}

static bool is_own_file(const char *name) {
    return strstr(name, "/libmemtrack.so") ||
           (strstr(name, "/" RUNS_FOLDER "/") &&
            (strstr(name, "/" RING_FILE_PREFIX) || g_str_has_suffix(name, "/" RUN_CONTROL_FILE)));
}

static uint32_t kind_of_file(struct page_reader *reader, const struct area *area) {
    if (is_own_file(area->name)) return CLASS_ABSENT;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(reader->files, area->identity));
    if (!number) {
        number = g_hash_table_size(reader->files) + 1;
        g_hash_table_insert(reader->files, g_strdup(area->identity), GUINT_TO_POINTER(number));
        reader->emit(&(struct metadata){.kind = METADATA_PAGE_FILE,
                                        .text = metadata_string(file_name_of(area->name)),
                                        .page_file = {number}},
                     reader->context);
    }
    return number << CLASS_BITS | CLASS_FILE;
}

static bool is_closed(const struct area *area) {
    return area->protection && g_str_has_prefix(area->protection, "---");
}

/* What an arena of glibc's does not use yet is closed. Another mapping can start at such an address by
 * chance. */
static bool is_arena(const struct area *area, const struct area *above) {
    bool is_padded =
        above->start == area->end && is_closed(above) && above->end / ARENA_BYTES > area->end / ARENA_BYTES;
    return area->start % ARENA_BYTES == 0 && (area->end % ARENA_BYTES == 0 || is_padded);
}

/* The kernel joins like neighbours, so a class can reach too far. The symbolizer asks it last. */
static uint32_t kind_of(struct page_reader *reader, const struct area *area) {
    const struct area *below = area - 1;
    bool adjoins = below->end == area->start;
    if (area->has_file || !strcmp(area->name, "[vdso]")) return kind_of_file(reader, area);
    if (!strcmp(area->name, "[heap]")) return CLASS_BREAK;
    if (!strcmp(area->name, "[stack]")) return CLASS_STACK;
    if (area->protection[2] == 'x') return CLASS_CODE;
    if (is_arena(area, area + 1)) return CLASS_ARENA;
    if (adjoins && is_closed(below) && below->end - below->start <= GUARD_BYTES_MAX) return CLASS_STACK;
    bool is_zeroed_data = adjoins && below->has_file && g_str_has_prefix(below->protection, "rw-p");
    return is_zeroed_data && below->kind ? below->kind : CLASS_ANONYMOUS;
}

static GArray *read_areas(struct page_reader *reader, char *maps) {
    /* An empty one stands at each end. */
    g_autoptr(GArray) all = g_array_set_size(g_array_new(TRUE, TRUE, sizeof(struct area)), 1);
    struct area area;
    for (char *line; (line = strsep(&maps, "\n"));) {
        /* The kernel's own page lies where the page map does not reach. The list can change while it is read.
         */
        if (parse_area(line, &area) && (int64_t)area.start >= 0 &&
            area.start >= g_array_index(all, struct area, all->len - 1).end)
            g_array_append_val(all, area);
    }
    GArray *areas = g_array_new(FALSE, FALSE, sizeof(struct area));
    for (struct area *each = &g_array_index(all, struct area, 1); each->end; each++)
        if ((each->kind = kind_of(reader, each))) g_array_append_val(areas, *each);
    return areas;
}

/* Only a page's entry tells whether a fork has copied it. */
static int read_sharing(int pagemap, const GArray *scanned, GArray *out) {
    int error = 0;
    for (guint i = 0; !error && i < scanned->len; i++) {
        struct page_run run = g_array_index(scanned, struct page_run, i);
        if (run.kind == SHARING_FILE)
            page_runs_add(out, run);
        else
            error = pagemap_read(pagemap, run.start, run.end, out);
    }
    return error;
}

static int find_resident(struct page_reader *reader, int pagemap, const GArray *areas, bool has_family,
                         GArray *out) {
    const struct area *all = (const struct area *)areas->data;
    if (!areas->len) return -ESRCH;
    if (!reader->lacks_scan) {
        g_autoptr(GArray) scanned = g_array_new(FALSE, FALSE, sizeof(struct page_run));
        int error = pagemap_scan(pagemap, all->start, all[areas->len - 1].end, has_family ? scanned : out);
        if (!error) return read_sharing(pagemap, scanned, out);
        if (error == -ESRCH) return error;
        reader->lacks_scan = true;
        g_array_set_size(out, 0);
    }
    /* This takes time for each address, and runtimes keep many gigabytes closed. */
    int error = 0;
    for (guint i = 0; !error && i < areas->len; i++)
        if (!is_closed(&all[i])) error = pagemap_read(pagemap, all[i].start, all[i].end, out);
    return error;
}

static void add_held(const struct area *area, struct page_run run, uint32_t family, GArray *out) {
    struct held_pages held = {.run = {MAX(run.start, area->start), MIN(run.end, area->end), area->kind}};
    if (run.kind == SHARING_FILE) {
        held.source = page_file_of(area->kind);
        held.offset = area->offset + held.run.start - area->start;
        /* In anonymous memory that is the huge page of zeros. */
        if (!area->has_file && !*area->name) return;
    } else if (run.kind == SHARING_FORK) {
        held.source = FAMILY_SOURCE | family;
        held.offset = held.run.start;
        if (!family) return;
    }
    g_array_append_val(out, held);
}

int page_reader_read(struct page_reader *reader, uint32_t proc_id, int pagemap, uint32_t family,
                     GArray *out) {
    g_autofree char *path = g_strdup_printf("/proc/%u/maps", proc_id), *maps = NULL;
    if (!g_file_get_contents(path, &maps, NULL, NULL)) return pagemap_is_alive(pagemap) ? -EACCES : -ESRCH;
    g_autoptr(GArray) areas = read_areas(reader, maps),
                      runs = g_array_new(FALSE, FALSE, sizeof(struct page_run));
    int error = find_resident(reader, pagemap, areas, family != 0, runs);
    for (guint a = 0, r = 0; !error && a < areas->len && r < runs->len;) {
        const struct area *area = &g_array_index(areas, struct area, a);
        struct page_run run = g_array_index(runs, struct page_run, r);
        if (run.start < area->end && area->start < run.end) add_held(area, run, family, out);
        ++*(run.end <= area->end ? &r : &a);
    }
    return error;
}
