/* Lines of source code. A profile can name any path, so only regular files that look like code are read. */
#pragma once

#include "symbolizer/analysis/result.h"

struct sources;

struct sources *sources_new(void);
void sources_free(struct sources *sources);

/* The frame's line without its indentation, or NULL. Not escaped; the caller frees it. */
char *sources_line(struct sources *sources, const struct frame *frame);
/* The same for any line of the frame's file, with its indentation and its tabs. */
char *sources_line_at(struct sources *sources, const struct frame *frame, uint32_t number);
