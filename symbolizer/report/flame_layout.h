/*
 * Chooses and places the boxes of a flamegraph. A tree too large or too deep to draw loses detail, never
 * value: what is left out is replaced by a box that says so and has its exact total.
 */
#pragma once

#include "symbolizer/report/label_tree.h"

enum { FLAME_MAX_ROWS = 500 };

enum flame_box_kind {
    BOX_ROOT,
    BOX_FRAME,
    BOX_THIN,    /* `count` siblings, each too thin to draw, and all under them */
    BOX_SKIPPED, /* `count` frames from the middle of a long stack without branches */
    BOX_DEEPER,  /* everything beyond the last row */
};

struct flame_box {
    uint64_t start, value; /* in the metric's unit */
    enum flame_box_kind kind;
    uint32_t row;
    uint32_t node; /* of a BOX_FRAME */
    uint32_t count;
};

/* At most `max_boxes` (not below FLAME_MAX_ROWS) of `struct flame_box`: the root, then depth first by label.
 */
GArray *flame_layout(const struct label_tree *tree, guint max_boxes);
