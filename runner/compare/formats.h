/* The forms of a comparison. Each writer takes a `struct comparison`. */
#pragma once

#include <stdio.h>

#include "runner/compare/comparison.h"

void comparison_text(const void *comparison, FILE *out);
void comparison_markdown(const void *comparison, FILE *out);
void comparison_html(const void *comparison, FILE *out);
void comparison_json(const void *comparison, FILE *out);

/* Draws the head's call paths by their share of a metric, coloured by their change. */
void write_differential_flamegraph(const struct pair *pair, enum gated_figure figure, FILE *out);
