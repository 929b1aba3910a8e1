#include "base/program.h"

#include <glib.h>
#include <locale.h>
#include <stdio.h>

/* GLib's --help has an ellipsis, which the C locale of most containers would show as `[OPTION?]`. */
static void print_in_ascii(const char *text) {
    g_auto(GStrv) parts = g_strsplit(text, "…", -1);
    g_autofree char *plain = g_strjoinv("...", parts);
    fputs(plain, stdout);
}

void program_init(const char *name) {
    setlocale(LC_CTYPE, "");
    g_set_prgname(name);
    g_set_print_handler(print_in_ascii);
}
