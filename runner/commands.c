#include "runner/commands.h"

#include <string.h>

#include "base/error.h"

char **parse_command_line(GOptionContext *context, char **arguments) {
    g_autofree char *name = g_strconcat("memtrack ", arguments[0], NULL);
    g_set_prgname(name);
    g_auto(GStrv) words = g_strdupv(arguments);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &words, &error)) {
        say("%s; --help lists the options", error->message);
        return NULL;
    }
    return g_strdupv(words + (words[1] && !strcmp(words[1], "--") ? 2 : 1));
}
