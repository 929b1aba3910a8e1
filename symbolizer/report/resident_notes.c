#include "symbolizer/report/resident_notes.h"

#include "base/escape.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/top_sites.h"

enum {
    /* A sample can miss the peak by a little, and two sites that are nearly equal are no news. */
    LEAD_BYTES_MIN = 4 << 20,
    LEAD_MARGIN_PART = 4,
    IDLE_BYTES_MIN = 16 << 20,
    IDLE_PART = 3,
    NAMED_PART = 5,
    MAX_NAME = 200,
};

static const struct {
    const char *key, *title;
} parts[RESIDENT_PARTS] = {
    [RESIDENT_BLOCKS] = {"blocks_bytes", "live blocks"},
    [RESIDENT_PINNED] = {"pinned_bytes", "pages pinned by a few blocks"},
    [RESIDENT_FREE] = {"free_bytes", "the allocator's free pages"},
    [RESIDENT_UNSEEN_BLOCKS] = {"unseen_blocks_bytes", "pages of an allocator whose blocks are not seen"},
    [RESIDENT_RUNTIME_HEAPS] = {"runtime_heaps_bytes", "runtime heaps"},
    [RESIDENT_MAPPINGS] = {"mappings_bytes", "other mappings"},
    [RESIDENT_CODE] = {"generated_code_bytes", "generated code"},
    [RESIDENT_FILES] = {"files_bytes", "code and files"},
    [RESIDENT_STACKS] = {"stacks_bytes", "thread stacks"},
    [RESIDENT_INHERITED] = {"inherited_bytes", "inherited or free pages"},
    [RESIDENT_OLDER] = {"before_attach_bytes", "pages from before memtrack attached"},
    [RESIDENT_UNKNOWN] = {"unknown_bytes", "unknown pages"},
};

const char *resident_part_key(enum resident_part part) { return parts[part].key; }

const char *resident_part_title(enum resident_part part) { return parts[part].title; }

static char *place_of(const struct frame *frame) {
    g_autofree char *name = display_name(frame);
    g_autofree char *place = frame->file && frame->line
                                 ? g_strdup_printf("%s (%s:%u)", name, file_name_of(frame->file), frame->line)
                                 : NULL;
    return escape_terminal(place ? place : name, MAX_NAME);
}

uint64_t resident_at(const struct result *result, const struct frame *frame) {
    uint64_t bytes = 0;
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        if (site_place(result, site) == frame) bytes += site->value[METRIC_RESIDENT];
    }
    return bytes;
}

static char *why_resident_leads(const struct result *result) {
    if (result->resident.is_last_moment)
        return g_strdup("Resident memory comes first, as it was at the last sample before the kill.");
    g_autoptr(GArray) by_peak = top_sites(result, METRIC_PEAK, 1),
                      by_resident = top_sites(result, METRIC_RESIDENT, 1);
    const struct top_site *peak = (const struct top_site *)by_peak->data,
                          *resident = (const struct top_site *)by_resident->data;
    if (!by_peak->len || !by_resident->len || resident->value < LEAD_BYTES_MIN) return NULL;
    uint64_t in_ram = resident_at(result, peak->frame);
    if (resident->value <= in_ram + in_ram / LEAD_MARGIN_PART) return NULL;
    g_autofree char *first = place_of(peak->frame), *second = place_of(resident->frame);
    return g_strdup_printf(
        "Resident memory comes first, because it has another answer than the peak. %s asked for the most, "
        "%s, "
        "but has %s in RAM, where %s has %s.",
        first, display_bytes(peak->value).text, display_bytes(in_ram).text, second,
        display_bytes(resident->value).text);
}

enum metric leading_metric(const struct result *result, const struct report_options *options, char **reason) {
    *reason = options->may_switch && result->resident.is_measured ? why_resident_leads(result) : NULL;
    return *reason ? METRIC_RESIDENT : options->metric;
}

/* The frame whose blocks hold the most, or NULL. */
static const struct frame *find_holder(const struct result *result, uint64_t *bytes) {
    g_autofree uint64_t *sums = g_new0(uint64_t, result->frames->len + 1);
    uint32_t top = 0;
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        uint32_t frame = result->blames[site->node].site;
        if (frame && (sums[frame] += site->holds) > sums[top]) top = frame;
    }
    *bytes = sums[top];
    return top ? &g_array_index(result->frames, struct frame, top - 1) : NULL;
}

char *resident_advice(const struct result *result) {
    const uint64_t *bytes = result->resident.parts;
    uint64_t idle = bytes[RESIDENT_PINNED] + bytes[RESIDENT_FREE], held;
    if (idle < IDLE_BYTES_MIN || idle < result->total[METRIC_RESIDENT] / IDLE_PART) return NULL;
    bool is_libcs = result->resident.free_outside_libc <= bytes[RESIDENT_FREE] / 2;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s of the resident memory (%s) is freed memory that %s keeps.",
                    display_bytes(idle).text, display_percent(idle, result->total[METRIC_RESIDENT]).text,
                    is_libcs && bytes[RESIDENT_FREE] > bytes[RESIDENT_PINNED] ? "glibc" : "the allocator");
    const struct frame *holder = find_holder(result, &held);
    g_autofree char *place = holder && held >= idle / NAMED_PART ? place_of(holder) : NULL;
    if (place)
        g_string_append_printf(text, " The live blocks of %s pin %s of that.", place,
                               display_bytes(held).text);
    if (bytes[RESIDENT_PINNED] > bytes[RESIDENT_FREE])
        g_string_append(
            text,
            " They lie between blocks that were freed: allocate what stays apart from what goes, or try "
            "jemalloc or mimalloc, which keep sizes apart.");
    else if (!is_libcs)
        g_string_append(text,
                        " MALLOC_CONF=dirty_decay_ms:0 makes jemalloc give it back at once, and "
                        "MIMALLOC_PURGE_DELAY=0 mimalloc.");
    else
        g_string_append(
            text,
            " MALLOC_ARENA_MAX=1 and MALLOC_MMAP_THRESHOLD_=131072 make glibc keep less, and a call of "
            "malloc_trim gives it back.");
    return g_string_free(text, FALSE);
}

bool resident_outlasts_blocks(const struct result *result) {
    enum { IDLE_STEPS_MIN = 10 };
    if (!result->history || !result->resident.is_measured || result->has_instant) return false;
    int steps = 0;
    for (int step = HISTORY_STEPS - 1 - result->history->tear_down_steps; step >= 0; step--, steps++) {
        const struct moment *moment = &result->history->moments[step];
        uint64_t live = moment->live[MEMORY_HEAP] + moment->live[MEMORY_MAPPED];
        if (moment->rss && moment->rss < 2 * live + IDLE_BYTES_MIN + result->resident.parts[RESIDENT_FILES])
            break;
    }
    return steps >= IDLE_STEPS_MIN && result->peak_rss;
}
