#include "runner/live/terminal_entry.h"

#include <curses.h>
#include <glib.h>
#include <term.h>
#include <unistd.h>

void terminal_entry_find(void) {
    int problem;
    if (setupterm(NULL, STDOUT_FILENO, &problem) == OK) {
        del_curterm(cur_term);
        return;
    }
    const char *name = g_getenv("TERM");
    g_autofree char *own = g_build_filename(g_get_home_dir(), ".terminfo", NULL);
    const char *folders[] = {g_getenv("TERMINFO"), own, "/etc/terminfo", "/lib/terminfo",
                             "/usr/share/terminfo"};
    for (size_t i = 0; name && *name && i < G_N_ELEMENTS(folders); i++) {
        if (!folders[i]) continue;
        g_autofree char *path = g_strdup_printf("%s/%c/%s", folders[i], *name, name), *entry = NULL;
        gsize size;
        if (!g_file_get_contents(path, &entry, &size, NULL)) continue;
        /* ncurses takes a whole entry in place of a folder. */
        g_autofree char *encoded = g_base64_encode((const guchar *)entry, size);
        g_autofree char *value = g_strconcat("b64:", encoded, NULL);
        g_setenv("TERMINFO", value, TRUE);
        return;
    }
}
