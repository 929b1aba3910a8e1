#include "base/escape.h"

#include <glib.h>
#include <stdbool.h>

/* Characters that end a line, command a terminal, reorder the text around them or are forbidden in XML. */
static bool is_unsafe(gunichar c) {
    return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff;
}

static char *spell_out(const char *text, size_t max_characters, bool keep_unsafe) {
    GString *out = g_string_new(NULL);
    for (size_t count = 0; *text; count++) {
        if (count == max_characters) {
            g_string_append(out, "...");
            break;
        }
        guchar byte = *text;
        gunichar c = byte < 0x80 ? byte : g_utf8_get_char_validated(text, -1);
        if (c == (gunichar)-1 || c == (gunichar)-2) {
            g_string_append_printf(out, "\\x%02x", byte);
            text++;
            continue;
        }
        const char *next = g_utf8_next_char(text);
        if (is_unsafe(c) && !keep_unsafe)
            g_string_append_printf(out, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
        else
            for (; text < next; text++) g_string_append_c(out, *text);
        text = next;
    }
    return g_string_free(out, FALSE);
}

char *escape_terminal(const char *text, size_t max_characters) {
    return spell_out(text, max_characters, false);
}

char *escape_xml(const char *text, size_t max_characters) {
    g_autofree char *line = escape_terminal(text, max_characters);
    return g_markup_escape_text(line, -1);
}

char *escape_folded(const char *text) {
    if (!*text) return g_strdup("[unnamed]");
    return g_strdelimit(escape_terminal(text, ESCAPE_WHOLE), ";", ':');
}

char *escape_utf8(const char *text) { return spell_out(text, ESCAPE_WHOLE, true); }

char *escape_shell(const char *text) {
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./:,+@%";
    return *text && !text[strspn(text, plain)] ? g_strdup(text) : g_shell_quote(text);
}
