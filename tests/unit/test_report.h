/* For the tests of the reports: a result built by hand, afresh for each test, and what a format makes of it.
 */
#pragma once

#include <check.h>
#include <stdlib.h>
#include <string.h>

#include "symbolizer/analysis/blame.h"
#include "symbolizer/report/report.h"
#include "tests/unit/suite.h"

extern const struct language js_language, python_language;

#define HOSTILE "</script>]]>\"'&;\n\033[2J\xc2\x9b\xff\xe2\x80\xaeé"

#define assert_has(text, part) ck_assert_msg(strstr(text, part), "no \"%s\" in:\n%.1800s", part, text)
#define assert_lacks(text, part) ck_assert_msg(!strstr(text, part), "\"%s\" in:\n%.1800s", part, text)

static struct result *result;

static inline void set_up(void) { result = result_new(); }
static inline void tear_down(void) { result_free(result); }

static inline uint32_t add_frame(struct frame frame) {
    frame.name = g_string_chunk_insert(result->strings, frame.name);
    frame.label = frame.name;
    if (frame.kind != FRAME_NATIVE && frame.file) {
        g_autofree char *label = g_strdup_printf("%s (%s:%u)", frame.name, frame.file, frame.line);
        frame.label = g_string_chunk_insert(result->strings, label);
    }
    g_array_append_val(result->frames, frame);
    return result->frames->len - 1;
}

static inline uint32_t add_node(uint32_t parent, uint32_t frame) {
    struct call_node node = {parent, frame};
    g_array_append_val(result->nodes, node);
    return result->nodes->len - 1;
}

/* A new node under `parent`. The frame is the user's native code unless the other arguments say otherwise. */
#define call(parent, ...) add_node(parent, add_frame((struct frame){.name = __VA_ARGS__}))

static inline void charge(uint32_t node, enum metric metric, uint64_t value) {
    struct site site = {.node = node};
    site.value[metric] = value;
    g_array_append_val(result->sites, site);
    result->total[metric] += value;
}

static inline void add_process(uint32_t pid, const char *command, uint64_t peak) {
    struct result_process process = {.pid = pid, .command = command, .total = {[METRIC_PEAK] = peak}};
    g_array_append_val(result->processes, process);
}

/* Puts HOSTILE in every string that a result has. */
static inline void make_hostile(void) {
    result->command = result->run_id = HOSTILE;
    uint32_t script =
        call(0, HOSTILE, .file = HOSTILE, .line = 1, .kind = FRAME_SCRIPT, .language = &js_language);
    charge(call(script, HOSTILE, .module = HOSTILE), METRIC_PEAK, 7);
    add_process(1, HOSTILE, 7);
    add_process(2, HOSTILE, 0);
    for (int i = 0; i < 6; i++) g_ptr_array_add(result->warnings, g_strdup(HOSTILE));
}

static inline void assert_safe_for_terminal(const char *text) {
    ck_assert(g_utf8_validate(text, -1, NULL));
    assert_lacks(text, "\033");
    assert_lacks(text, "\xc2\x9b");
    assert_lacks(text, "\xe2\x80\xae");
}

static inline char *render(const char *format, enum metric metric) {
    char *text;
    size_t size;
    blame_nodes(result);
    FILE *out = open_memstream(&text, &size);
    report_format_find(format)->write(result, &(struct report_options){.metric = metric}, out);
    ck_assert_int_eq(fclose(out), 0);
    return text;
}

/* `tests` ends with NULL. Returns the exit status. */
static inline int run_tests(const char *name, const TTest *const *tests) {
    TCase *tcase = tcase_create(name);
    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_set_timeout(tcase, 0);
    for (; *tests; tests++) tcase_add_test(tcase, *tests);
    return run_suite(name, tcase);
}
