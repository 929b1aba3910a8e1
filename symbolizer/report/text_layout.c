#include "symbolizer/report/text_layout.h"

#include "base/escape.h"
#include "base/matching.h"
#include "symbolizer/report/display.h"

enum { DOTS = 3, NAME_COLUMNS_MIN = 16, TEXT_CHARACTERS_MAX = 600 };

static long columns(const char *text) { return g_utf8_strlen(text, -1); }

static void add_row(struct screen *screen, const char *start, enum text_style style, const char *text) {
    static const char *const codes[] = {[STYLE_STRONG] = "1", [STYLE_PLACE] = "36", [STYLE_FAINT] = "2"};
    if (screen->has_colour && style != STYLE_PLAIN)
        g_string_append_printf(screen->text, "%s\033[%sm%s\033[0m\n", start, codes[style], text);
    else
        g_string_append_printf(screen->text, "%s%s\n", start, text);
}

static char *cut_to(const char *safe, long room) {
    return escape_terminal(safe, columns(safe) <= room ? ESCAPE_WHOLE : (size_t)MAX(room - DOTS, 0));
}

void screen_line(struct screen *screen, const char *start, enum text_style style, const char *text) {
    g_autofree char *safe = escape_terminal(text, SCREEN_COLUMNS),
                    *shown = cut_to(safe, SCREEN_COLUMNS - columns(start));
    add_row(screen, start, style, shown);
}

void screen_whole_line(struct screen *screen, const char *start, enum text_style style, const char *text) {
    g_autofree char *safe = escape_terminal(text, ESCAPE_WHOLE);
    add_row(screen, start, style, safe);
}

/* A number stays with its unit. */
static bool can_break_at(const char *row, const char *space) {
    return *space == ' ' && space > row &&
           !(g_ascii_isdigit(space[-1]) &&
             matches_pattern(space, STRINGS(" ?iB*", " B", " B *", " B,*", " B.*")));
}

void screen_paragraph(struct screen *screen, const char *start, enum text_style style, const char *text) {
    g_autofree char *safe = escape_terminal(text, TEXT_CHARACTERS_MAX),
                    *indent = g_strnfill(columns(start), ' ');
    long room = SCREEN_COLUMNS - columns(start);
    char *row = safe;
    for (; columns(row) > room; start = indent) {
        char *limit = g_utf8_offset_to_pointer(row, room), *end = limit;
        while (end > row && !can_break_at(row, end)) end--;
        if (end == row && !(end = strchr(limit, ' '))) break;
        *end = '\0';
        add_row(screen, start, style, g_strchomp(row));
        row = g_strchug(end + 1);
    }
    add_row(screen, start, style, row);
}

void screen_place(struct screen *screen, const char *start, enum text_style style,
                  const struct frame *frame) {
    g_autofree char *name = display_name(frame), *location = display_location(frame);
    if (!location) return screen_line(screen, start, style, name);
    g_autofree char *safe_name = escape_terminal(name, SCREEN_COLUMNS),
                    *path = escape_terminal(location, TEXT_CHARACTERS_MAX);
    long room = SCREEN_COLUMNS - columns(start) - columns(" ()");
    const char *rest = path, *dots = "";
    for (const char *slash;
         columns(safe_name) + columns(dots) + columns(rest) > room && (slash = strchr(rest + 1, '/'));
         dots = "...")
        rest = slash;
    /* The name needs the room more than the dots do. */
    if (*dots && columns(safe_name) + DOTS + columns(rest) > room) rest++, dots = "";
    g_autofree char *shown = cut_to(safe_name, MAX(room - columns(dots) - columns(rest), NAME_COLUMNS_MIN));
    g_autofree char *text = g_strdup_printf("%s (%s%s)", shown, dots, rest);
    add_row(screen, start, style, text);
}

guint screen_rows(const struct screen *screen) {
    guint rows = 0;
    for (const char *c = screen->text->str; *c; c++) rows += *c == '\n';
    return rows;
}
