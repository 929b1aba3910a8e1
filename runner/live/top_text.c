#include "runner/live/top_text.h"

#include "base/figures.h"

enum { LEVELS = 8, CHART_MARGIN = 20 };

/* A column shows the highest of its steps. */
static char *chart(const char *title, uint64_t now, const uint64_t steps[GLANCE_STEPS], int columns) {
    static const char *const bars[LEVELS + 1] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char plain_bars[LEVELS + 1] = " .:-=+*#@";
    uint64_t most = 1;
    for (int step = 0; step < GLANCE_STEPS; step++) most = MAX(most, steps[step]);
    GString *line = g_string_new(NULL);
    g_string_printf(line, "%-5s %11s  ", title, display_bytes(now).text);
    for (int column = 0, width = CLAMP(columns - CHART_MARGIN, 1, GLANCE_STEPS); column < width; column++) {
        uint64_t value = 0;
        for (int step = column * GLANCE_STEPS / width; step < (column + 1) * GLANCE_STEPS / width; step++)
            value = MAX(value, steps[step]);
        size_t level = value ? 1 + (size_t)((double)value / (double)most * (LEVELS - 1)) : 0;
        if (g_get_charset(NULL))
            g_string_append(line, bars[level]);
        else
            g_string_append_c(line, plain_bars[level]);
    }
    return g_string_free(line, FALSE);
}

char **top_head(const struct glance *glance, int columns, bool by_growth) {
    char *lines[TOP_HEAD_LINES + 1] = {
        g_strdup_printf("%s %s%s: %s", glance->is_running ? "Recording for" : "Ended after",
                        display_duration(glance->duration_ns).text,
                        glance->events_lost ? ", with lost events" : "", glance->command),
        chart("Live", glance->live_bytes, glance->live, columns),
        chart("RSS", glance->rss[GLANCE_STEPS - 1], glance->rss, columns),
        g_strdup(""),
        g_strdup_printf("%11s  %14s  Site, by %s", "Live", "Growth", by_growth ? "growth" : "size"),
    };
    return g_memdup2(lines, sizeof lines);
}

char *top_row(const struct glance_site *site) {
    g_autofree char *size = g_strconcat(site->is_estimate ? "~" : "", display_bytes(site->bytes).text, NULL);
    g_autofree char *growth =
        g_strconcat(site->bytes_per_second < 0 ? "-" : "+",
                    display_bytes((uint64_t)ABS(site->bytes_per_second)).text, "/s", NULL);
    return g_strdup_printf("%11s  %14s  %s", size, site->bytes_per_second ? growth : "", site->name);
}
