#include "runner/scan/memory.h"

#include <unistd.h>

#include "base/matching.h"
#include "runner/collector/pagemap.h"
#include "runner/scan/arch/thread_state.h"
#include "runner/scan/remote.h"

enum { PIECE_BYTES = 256 << 10, GROUP_WORDS = POINTER_GROUP_BYTES / 8, STAT_BREAK_START = 47 };

struct reader {
    struct capture *capture;
    const GArray *left_out;
    uint64_t lowest, span;   /* of all the areas */
    const struct area *last; /* that a word pointed into */
    uint64_t piece[PIECE_BYTES / 8];
};

/* A file on disk holds no pointer to a block, unless the process has written to its own copy. */
static bool can_hold_pointers(const struct area *area) {
    if (area->protection[0] != 'r' || STARTS_WITH(area->name, "[v")) return false;
    if (area->protection[3] == 's') return STARTS_WITH(area->name, "/dev/zero", "/memfd:", "/SYSV", "[anon");
    return !area->has_file || area->protection[2] != 'x';
}

static inline bool is_pointer(struct reader *reader, uint64_t word) {
    if (word - reader->lowest >= reader->span) return false;
    if (word - reader->last->start < reader->last->end - reader->last->start) return true;
    const struct area *area = areas_find(reader->capture->areas, word);
    if (area) reader->last = area;
    return area;
}

static void add_piece(struct reader *reader, uint64_t address, size_t size) {
    for (size_t done = 0; done < size; done += POINTER_GROUP_BYTES) {
        uint64_t mask = 0, values[GROUP_WORDS], *next = values;
        for (int i = 0; i < GROUP_WORDS; i++) {
            uint64_t word = plain_pointer(reader->piece[done / 8 + i]);
            if (!is_pointer(reader, word)) continue;
            mask |= UINT64_C(1) << i;
            *next++ = word;
        }
        pointers_add(&reader->capture->pointers, address + done, mask, values);
    }
}

static bool is_left_out(const struct reader *reader, uint64_t start, uint64_t end) {
    for (guint i = 0; i < reader->left_out->len; i++) {
        const struct page_run *range = &g_array_index(reader->left_out, struct page_run, i);
        if (range->start <= start && end <= range->end) return true;
    }
    return false;
}

static bool read_run(struct reader *reader, struct page_run run) {
    for (uint64_t at = run.start; at < run.end;) {
        size_t wanted = MIN(run.end - at, PIECE_BYTES), size = wanted;
        if (!is_left_out(reader, at, at + wanted)) {
            size = remote_read_some(reader->capture->proc_id, at, reader->piece, wanted);
            if (!size && errno != EFAULT)
                return capture_skip(reader->capture, "its memory could not be read: %s", g_strerror(errno));
            add_piece(reader, at, size);
        }
        /* A device's page cannot be read. */
        at += size < wanted ? size + (size_t)getpagesize() : size;
        if (reader->capture->pointers.values->len > G_MAXINT)
            return capture_skip(reader->capture, "it has more pointers than the limit of 2 billion");
        if (!capture_has_room(reader->capture, 0)) return false;
    }
    return true;
}

static bool read_area(struct reader *reader, int pagemap, const struct area *area) {
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct page_run));
    int error = pagemap_list_used(pagemap, area->start, area->end, runs);
    if (error) return capture_skip(reader->capture, "its page map could not be read: %s", g_strerror(-error));
    for (guint i = 0; i < runs->len; i++) {
        struct page_run run = g_array_index(runs, struct page_run, i);
        if ((run.kind != SHARING_FILE || area->protection[3] == 's') && !read_run(reader, run)) return false;
    }
    return true;
}

bool memory_read(struct capture *capture, const GArray *left_out) {
    capture->maps = remote_file(capture->proc_id, "maps");
    capture->areas = areas_parse(capture->maps);
    capture->break_start = remote_stat(capture->proc_id, STAT_BREAK_START);
    const struct area *first = areas_first(capture->areas);
    if (!first->end) return capture_skip(capture, "it has ended");
    g_autofree struct reader *reader = g_new(struct reader, 1);
    reader->capture = capture;
    reader->left_out = left_out;
    reader->lowest = (reader->last = first)->start;
    reader->span = first[capture->areas->len - 2].end - first->start;
    g_autofree char *path = g_strdup_printf("/proc/%u/pagemap", capture->proc_id);
    int pagemap = open(path, O_RDONLY | O_CLOEXEC);
    if (pagemap < 0) return capture_skip(capture, "%s could not be opened: %s", path, g_strerror(errno));
    bool is_read = true;
    for (const struct area *area = first; is_read && area->end; area++)
        is_read = !can_hold_pointers(area) || read_area(reader, pagemap, area);
    close(pagemap);
    return is_read;
}
