/* Puts the page together: one file with its style, its data and its script. */
#include "base/asset.h"
#include "symbolizer/report/html_data.h"

EMBED_ASSET(report_body, "symbolizer/report/assets/report.html");
EMBED_ASSET(report_style, "symbolizer/report/assets/report.css");

/* The parts of the script. Each comes after those that it uses as it loads. */
// clang-format off
#define SCRIPTS(X) \
    X(data) X(page) X(view) X(figures) X(stacks) X(series) X(filters) X(finding) X(detail) X(lists) X(table) \
    X(timeline) X(flame) X(main)
// clang-format on
#define EMBED_SCRIPT(name) \
    EMBED_ASSET(report_##name##_script, "symbolizer/report/assets/report_" #name ".mjs");
#define LIST_SCRIPT(name) report_##name##_script,

SCRIPTS(EMBED_SCRIPT)

static const char *const scripts[] = {SCRIPTS(LIST_SCRIPT)};

/* Gives each language its colour, and its place in the legend. */
static void add_languages(GString *style, GString *body) {
    g_autoptr(GString) legend = g_string_new(NULL);
    for (int i = 0; i < RUNTIME_COUNT; i++) {
        const struct language *language = runtime_list[i]->language;
        if (!language) continue;
        g_string_append_printf(style, ":root { --%s: %s; }\n.%s { background: var(--%s); }\n", language->id,
                               language->page_colour, language->id, language->id);
        g_string_append_printf(legend, "<i class=\"%s\"></i>%s ", language->id, language->title);
    }
    g_string_replace(body, "<!--languages-->", legend->str, 1);
}

void report_html(const struct result *result, const struct report_options *options, FILE *out) {
    g_autoptr(GString) style = g_string_new(report_style), body = g_string_new(report_body);
    add_languages(style, body);
    fprintf(out,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width\">\n"
            "<title>memtrack</title>\n<style>\n%s</style>\n%s<script id=\"data\" type=\"application/json\">",
            style->str, body->str);
    html_write_data(result, options, out);
    fputs("</script>\n<script type=\"module\">\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) fputs(scripts[i], out);
    fputs("</script>\n</html>\n", out);
}
