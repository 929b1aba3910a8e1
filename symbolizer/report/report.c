#include "symbolizer/report/report.h"

#include <string.h>

#include "base/escape.h"

const struct report_format report_formats[] = {
    {"text", report_text, NULL, true},
    {"html", report_html, "report.html", true},
    {"svg", report_svg, "flamegraph.svg", false},
    {"folded", report_folded, NULL, false},
    {"json", report_json, NULL, true},
    {"pprof", report_pprof, NULL, false},
    {"speedscope", report_speedscope, NULL, false},
    {"massif", report_massif, NULL, true},
    {0},
};

const struct report_format *report_format_find(const char *name) {
    for (const struct report_format *format = report_formats; format->name; format++)
        if (strcmp(format->name, name) == 0) return format;
    return NULL;
}

const struct report_format *report_format_for_file(const char *path) {
    /* As the readers of these formats name their files. */
    if (g_str_has_suffix(path, ".pb.gz")) return report_format_find("pprof");
    if (g_str_has_suffix(path, ".speedscope.json")) return report_format_find("speedscope");
    const char *ending = strrchr(path, '.');
    const struct report_format *format = ending ? report_format_find(ending + 1) : NULL;
    return format ? format : report_format_find("text");
}

void report_warnings(const struct result *result, FILE *out) {
    for (guint i = 0; i < result->warnings->len; i++) {
        g_autofree char *warning = escape_terminal(result->warnings->pdata[i], ESCAPE_WHOLE);
        fprintf(out, "warning: %s\n", warning);
    }
}
