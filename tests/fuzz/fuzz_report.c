/* A result with any names and figures, through every writer. Each output must still be of its format. */
#include <jansson.h>
#define ZLIB_CONST
#include <zlib.h>

#include "common/cursor.h"
#include "symbolizer/analysis/blame.h"
#include "symbolizer/report/pprof.pb-c.h"
#include "symbolizer/report/report.h"
#include "tests/fuzz/scratch.h"

enum { SITES_MAX = 64 };

/* Up to the next `|`. The seeds are text, which the fuzzer changes well. */
static const char *take_text(struct cursor *c, struct result *result) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (char next; (next = (char)cursor_u8(c)) && next != '|';) g_string_append_c(text, next);
    return g_string_chunk_insert(result->strings, text->str);
}

static const char *take_optional_text(struct cursor *c, struct result *result) {
    const char *text = take_text(c, result);
    return *text ? text : NULL;
}

/* Of any magnitude at which the sums still fit. */
static uint64_t take_number(struct cursor *c) {
    uint64_t mantissa = cursor_u8(c);
    return mantissa << cursor_u8(c) % 48;
}

static void add_process(struct cursor *c, struct result *result) {
    struct result_thread thread = {result->processes->len, cursor_u8(c), NULL};
    thread.name = take_text(c, result);
    struct result_process process = {.pid = thread.tid, .command = take_text(c, result)};
    g_array_append_val(result->threads, thread);
    g_array_append_val(result->processes, process);
}

static void add_call(struct cursor *c, struct result *result) {
    struct call_node node = {cursor_u8(c) % result->nodes->len, result->frames->len};
    struct frame frame = {.kind = cursor_u8(c) % (FRAME_MARKER + 1)};
    frame.owner = cursor_u8(c) % (OWNER_RUNTIME + 1);
    frame.line = cursor_u8(c);
    frame.name = frame.label = take_text(c, result);
    frame.file = take_optional_text(c, result);
    frame.module = take_optional_text(c, result);
    g_array_append_val(result->frames, frame);
    g_array_append_val(result->nodes, node);
}

static void add_site(struct cursor *c, struct result *result) {
    struct site site = {.node = cursor_u8(c) % result->nodes->len};
    site.thread = cursor_u8(c) % result->threads->len;
    site.memory = cursor_u8(c) % MEMORY_KIND_COUNT;
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        site.value[metric] = take_number(c);
        result->total[metric] += site.value[metric];
        g_array_index(result->processes, struct result_process, site.thread).total[metric] +=
            site.value[metric];
    }
    result->peak_of[site.memory] += site.value[METRIC_PEAK];

    struct cohort cohort = {site.value[METRIC_PEAK], result->sites->len, cursor_u8(c) % HISTORY_STEPS, 0,
                            false};
    cohort.died = cohort.born + 1 + cursor_u8(c) % (HISTORY_STEPS - cohort.born);
    cohort.leaked = cohort.died == HISTORY_STEPS;
    for (int step = cohort.born; step < cohort.died; step++)
        result->history->moments[step].live[site.memory] += cohort.bytes;
    struct site_details details = {.smallest = 1,
                                   .largest = site.value[METRIC_ALLOCATED],
                                   .freed = site.value[METRIC_TEMPORARY],
                                   .lifetimes_ns = (double)take_number(c)};
    g_array_append_val(result->sites, site);
    g_array_append_val(result->history->cohorts, cohort);
    g_array_append_val(result->history->details, details);
}

static struct result *result_from(struct cursor *c) {
    struct result *result = result_new();
    struct history *history = result->history = g_new0(struct history, 1);
    history->details = g_array_new(FALSE, FALSE, sizeof(struct site_details));
    history->cohorts = g_array_new(FALSE, FALSE, sizeof(struct cohort));
    history->regions = g_array_new(FALSE, FALSE, sizeof(struct marked_region));
    result->command = result->run_id = take_text(c, result);
    result->sample_bytes = take_number(c);
    result->duration_ns = take_number(c);
    history->step_ns = result->duration_ns / HISTORY_STEPS + 1;
    history->peak_ns = result->duration_ns / 2;
    add_process(c, result);
    while (cursor_left(c)) {
        char step = (char)cursor_u8(c);
        if (step == 'P') add_process(c, result);
        if (step == 'C') add_call(c, result);
        if (step == 'S' && result->sites->len < SITES_MAX) add_site(c, result);
        if (step == 'W') g_ptr_array_add(result->warnings, g_strdup(take_text(c, result)));
        if (step == 'R') {
            struct marked_region region = {take_text(c, result), 0, result->duration_ns};
            g_array_append_val(history->regions, region);
        }
    }
    blame_nodes(result);
    return result;
}

static void check_json(const char *text, size_t size) {
    json_auto_t *json = json_loadb(text, size, JSON_DECODE_INT_AS_REAL, NULL);
    g_assert(json_is_object(json));
}

/* All that comes from the program is in one element, which nothing in it can end. */
static void check_html(const char *page) {
    static const char start[] = "<script id=\"data\" type=\"application/json\">";
    const char *data = strstr(page, start) + strlen(start), *end = strchr(data, '<');
    g_assert(g_str_has_prefix(end, "</script>\n<script type=\"module\">"));
    check_json(data, (size_t)(end - data));
}

static void check_svg(const char *text, size_t size) {
    static const GMarkupParser no_callbacks;
    g_autoptr(GMarkupParseContext) parser = g_markup_parse_context_new(&no_callbacks, 0, NULL, NULL);
    g_assert(g_markup_parse_context_parse(parser, text, (gssize)size, NULL) &&
             g_markup_parse_context_end_parse(parser, NULL));
}

static void check_folded(const char *text, uint64_t total) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line && **line; line++)
        total -= g_ascii_strtoull(strrchr(*line, ' ') + 1, NULL, 10);
    g_assert(total == 0);
}

static void check_pprof(const char *bytes, size_t size) {
    static uint8_t plain[1 << 22];
    z_stream stream = {.next_in = (const uint8_t *)bytes,
                       .avail_in = (uInt)size,
                       .next_out = plain,
                       .avail_out = sizeof plain};
    g_assert(inflateInit2(&stream, MAX_WBITS + 16) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END);
    Pprof__Profile *profile = pprof__profile__unpack(NULL, stream.total_out, plain);
    g_assert(profile);
    for (size_t i = 0; i < profile->n_string_table; i++)
        g_assert(g_utf8_validate(profile->string_table[i], -1, NULL));
    pprof__profile__free_unpacked(profile, NULL);
    inflateEnd(&stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct cursor input = cursor_over(data, size);
    struct result *result = result_from(&input);
    /* An input can name any path as a source file. */
    struct report_options options = {.metric = size % METRIC_COUNT, .no_source = true};
    for (const struct report_format *format = report_formats; format->name; format++) {
        g_autofree char *text = NULL;
        size_t length = 0;
        FILE *out = open_memstream(&text, &length);
        format->write(result, &options, out);
        g_assert(!ferror(out) && !fclose(out));
        if (g_str_equal(format->name, "pprof")) {
            check_pprof(text, length);
            continue;
        }
        g_assert(g_utf8_validate(text, (gssize)length, NULL) && !strchr(text, '\033'));
        if (g_str_equal(format->name, "json") || g_str_equal(format->name, "speedscope"))
            check_json(text, length);
        if (g_str_equal(format->name, "html")) check_html(text);
        if (g_str_equal(format->name, "svg")) check_svg(text, length);
        if (g_str_equal(format->name, "folded")) check_folded(text, result->total[options.metric]);
    }
    result_free(result);
    return 0;
}
