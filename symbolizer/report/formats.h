/* The writers behind `report_formats`, each in a file of its own. */
#pragma once

#include <stdio.h>

#include "symbolizer/analysis/result.h"

struct report_options {
    enum metric metric;
    bool may_switch; /* nobody chose the metric, so a report for people may lead with `resident` */
    bool no_source;  /* leave out the text of source files */
    /* For the commands that a report suggests. Each may be NULL. */
    const char *profile; /* the folder, as it was typed */
    const char *filters; /* the options that chose what is counted, as words for a shell */
    const char *page;    /* the HTML report that has just been written */
};

void report_text(const struct result *result, const struct report_options *options, FILE *out);
void report_svg(const struct result *result, const struct report_options *options, FILE *out);
void report_folded(const struct result *result, const struct report_options *options, FILE *out);
void report_json(const struct result *result, const struct report_options *options, FILE *out);
void report_html(const struct result *result, const struct report_options *options, FILE *out);
void report_pprof(const struct result *result, const struct report_options *options, FILE *out);
void report_speedscope(const struct result *result, const struct report_options *options, FILE *out);

/* Needs the history. */
void report_massif(const struct result *result, const struct report_options *options, FILE *out);
