#include "base/page_runs.h"

#include "common/events.h"

enum { CHANGE_BYTES_MAX = 30, PAGE_BITS_MIN = 12, PAGE_BITS_MAX = 16, ADDRESS_BITS = 57 };

void page_runs_add(GArray *runs, struct page_run run) {
    struct page_run *last = runs->len ? &g_array_index(runs, struct page_run, runs->len - 1) : NULL;
    if (run.start >= run.end) return;
    if (last && last->end == run.start && last->kind == run.kind)
        last->end = run.end;
    else
        g_array_append_val(runs, run);
}

uint64_t page_runs_bytes(const GArray *runs) {
    uint64_t bytes = 0;
    for (guint i = 0; i < runs->len; i++)
        bytes += g_array_index(runs, struct page_run, i).end - g_array_index(runs, struct page_run, i).start;
    return bytes;
}

/* The run or the gap that goes on from `address`. `*index` only moves forwards. */
static struct page_run stretch_at(const GArray *runs, guint *index, uint64_t address) {
    const struct page_run *all = (const struct page_run *)runs->data;
    while (*index < runs->len && all[*index].end <= address) ++*index;
    if (*index == runs->len) return (struct page_run){address, UINT64_MAX, CLASS_ABSENT};
    return all[*index].start <= address ? all[*index]
                                        : (struct page_run){address, all[*index].start, CLASS_ABSENT};
}

static GArray *find_changes(const GArray *before, const GArray *after) {
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct page_run));
    guint old_index = 0, new_index = 0;
    for (uint64_t at = 0, end; at != UINT64_MAX; at = end) {
        struct page_run old = stretch_at(before, &old_index, at), new = stretch_at(after, &new_index, at);
        end = MIN(old.end, new.end);
        if (old.kind != new.kind) page_runs_add(changes, (struct page_run){at, end, new.kind});
    }
    return changes;
}

void page_runs_write_changes(const GArray *before, const GArray *after, unsigned page_bits,
                             size_t piece_bytes,
                             void (*take)(const uint8_t *piece, size_t size, void *context), void *context) {
    g_autoptr(GArray) changes = find_changes(before, after);
    g_autofree uint8_t *piece = g_malloc(piece_bytes);
    for (guint i = 0; i < changes->len;) {
        uint8_t *at = piece;
        for (uint64_t end = 0; i < changes->len && at + CHANGE_BYTES_MAX <= piece + piece_bytes; i++) {
            struct page_run change = g_array_index(changes, struct page_run, i);
            at = put_varint(at, (change.start - end) >> page_bits);
            at = put_varint(put_varint(at, (change.end - change.start) >> page_bits), change.kind);
            end = change.end;
        }
        take(piece, (size_t)(at - piece), context);
    }
}

bool page_runs_read_change(struct cursor *piece, unsigned page_bits, struct page_run *change) {
    if (!cursor_left(piece) || page_bits < PAGE_BITS_MIN || page_bits > PAGE_BITS_MAX) return false;
    uint64_t gap = cursor_varint(piece), pages = cursor_varint(piece), kind = cursor_varint(piece);
    if (piece->failed || (gap | pages | change->end >> page_bits) >> (ADDRESS_BITS - page_bits) ||
        kind > UINT32_MAX)
        return false;
    change->start = change->end + (gap << page_bits);
    change->end = change->start + (pages << page_bits);
    change->kind = (uint32_t)kind;
    return true;
}
