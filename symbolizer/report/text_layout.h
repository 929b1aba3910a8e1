/* Fits the summary's text into a terminal. All that goes through here is made safe for one. */
#pragma once

#include <glib.h>

#include "symbolizer/symbols/frame.h"

enum { SCREEN_COLUMNS = 80 };

enum text_style { STYLE_PLAIN, STYLE_STRONG, STYLE_PLACE, STYLE_FAINT };

struct screen {
    GString *text;
    gboolean has_colour;
};

/* One line of `start`, which must be safe, and `text`. What does not fit is cut off. */
void screen_line(struct screen *screen, const char *start, enum text_style style, const char *text);
/* Likewise, but neither cut nor broken, for what is copied or searched for. */
void screen_whole_line(struct screen *screen, const char *start, enum text_style style, const char *text);
/* Likewise, but it goes on in more lines, under the text's first word. A word is never cut. */
void screen_paragraph(struct screen *screen, const char *start, enum text_style style, const char *text);
/* One line with a frame's name and place. Folders give way first and then the name, but never file or line.
 */
void screen_place(struct screen *screen, const char *start, enum text_style style, const struct frame *frame);

guint screen_rows(const struct screen *screen);
