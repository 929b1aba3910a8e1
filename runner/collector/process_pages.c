#include "runner/collector/process_pages.h"

#include <errno.h>
#include <string.h>

#include "base/areas.h"
#include "base/matching.h"
#include "common/ring_file.h"

#define FAMILY_SOURCE (UINT64_C(1) << 32)

struct page_reader {
    GHashTable *files; /* a device, an inode and a name, to a number */
    bool lacks_scan;
    void (*emit)(struct metadata *metadata, void *context);
    void *context;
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

/* The kernel joins like neighbours, so a class can reach too far. The symbolizer asks it last. */
static uint32_t kind_of(struct page_reader *reader, const struct area *area) {
    const struct area *below = area - 1;
    bool adjoins = below->end == area->start;
    if (area->has_file || !strcmp(area->name, "[vdso]")) return kind_of_file(reader, area);
    if (!strcmp(area->name, "[heap]")) return CLASS_BREAK;
    if (!strcmp(area->name, "[stack]")) return CLASS_STACK;
    if (area->protection[2] == 'x') return CLASS_CODE;
    if (area_is_arena(area)) return CLASS_ARENA;
    if (area_is_above_guard(area)) return CLASS_STACK;
    bool is_zeroed_data = adjoins && below->has_file && g_str_has_prefix(below->protection, "rw-p");
    return is_zeroed_data && below->kind ? below->kind : CLASS_ANONYMOUS;
}

static GArray *read_areas(struct page_reader *reader, char *maps) {
    g_autoptr(GArray) all = areas_parse(maps);
    GArray *areas = g_array_new(FALSE, FALSE, sizeof(struct area));
    for (struct area *each = areas_first(all); each->end; each++)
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
        if (!area_is_closed(&all[i])) error = pagemap_read(pagemap, all[i].start, all[i].end, out);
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
