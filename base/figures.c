#include "base/figures.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

static struct figure decimal(const char *format, double number, const char *unit) {
    struct figure figure;
    g_ascii_formatd(figure.text, sizeof figure.text, format, number);
    g_strlcat(figure.text, unit, sizeof figure.text);
    return figure;
}

struct figure display_count(uint64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct figure figure = {0};
    char *out = figure.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) *out++ = ',';
        *out++ = digits[i];
    }
    return figure;
}

struct figure display_bytes(uint64_t bytes) {
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    double number = (double)bytes;
    size_t unit = 0;
    for (; number >= 1023.95; unit++) number /= 1024; /* not 1024: that would print "1024.0 KiB" */
    return decimal(unit ? "%.1f" : "%.0f", number, units[unit]);
}

struct figure display_duration(uint64_t nanoseconds) {
    double seconds = (double)nanoseconds / 1e9;
    if (seconds < 1) return decimal("%.1f", seconds * 1e3, " ms");
    if (seconds < 120) return decimal("%.2f", seconds, " s");
    if (seconds < 7200) return decimal("%.1f", seconds / 60, " min");
    return decimal("%.1f", seconds / 3600, " h");
}

struct figure display_percent(uint64_t part, uint64_t whole) {
    double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    if (percent > 0 && percent < 0.1) return (struct figure){"<0.1%"};
    if (part < whole) percent = MIN(percent, 99.9);
    return decimal("%.1f", percent, "%");
}

struct figure display_value(enum metric metric, uint64_t value) {
    return metric_is_bytes(metric) ? display_bytes(value) : display_count(value);
}
