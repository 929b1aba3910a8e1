#include "runner/live/top_screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "base/escape.h"
#include "runner/live/top_text.h"

enum { KEY_PATIENCE_MS = 100, ESCAPE_KEY = 27, ANSWER_BYTES = 64 };

struct screen {
    struct feed *feed;
    bool by_growth;
    int chosen, first; /* rows of the table, or of the stack */
    char *title;       /* of the site whose stack is shown, or NULL */
    char **stack;
};

static void put_line(int row, const char *text, attr_t look) {
    const char *end = text;
    for (int room = COLS; *end && (room -= g_unichar_iswide(g_utf8_get_char(end)) ? 2 : 1) >= 0;)
        end = g_utf8_next_char(end);
    attrset(look);
    mvaddnstr(row, 0, text, (int)(end - text));
}

static void put_rows(struct screen *screen, int top, char *const *rows, int count) {
    int room = MAX(LINES - top - 1, 1);
    screen->chosen = CLAMP(screen->chosen, 0, MAX(count - 1, 0));
    screen->first = CLAMP(screen->first, MAX(screen->chosen - room + 1, 0), screen->chosen);
    for (int i = screen->first; i < MIN(count, screen->first + room); i++)
        put_line(top + i - screen->first, rows[i], i == screen->chosen ? A_REVERSE : A_NORMAL);
}

static void draw_table(struct screen *screen, struct glance *glance) {
    rates_sort(glance, screen->by_growth);
    g_auto(GStrv) head = top_head(glance, COLS, screen->by_growth);
    for (int i = 0; i < TOP_HEAD_LINES; i++)
        put_line(i, head[i], i == TOP_HEAD_LINES - 1 ? A_BOLD : A_NORMAL);
    g_auto(GStrv) rows = g_new0(char *, glance->sites->len + 1);
    for (guint i = 0; i < glance->sites->len; i++)
        rows[i] = top_row(&g_array_index(glance->sites, struct glance_site, i));
    put_rows(screen, TOP_HEAD_LINES, rows, (int)glance->sites->len);
}

static void draw(struct screen *screen) {
    const struct feed *feed = screen->feed;
    erase();
    g_autoptr(GString) foot = g_string_new(NULL);
    if (feed->pid) g_string_append_printf(foot, "[process %u] ", feed->pid);
    g_autofree char *thread = feed->thread_name ? escape_terminal(feed->thread_name, ANSWER_BYTES) : NULL;
    if (thread) g_string_append_printf(foot, "[thread %s] ", thread);
    g_string_append(foot, screen->stack ? "Enter: back  q: quit"
                                        : "Enter: stack  s: size  g: growth  p: process  t: thread  q: quit");
    if (screen->stack) {
        put_line(0, screen->title, A_BOLD);
        put_rows(screen, 2, screen->stack, (int)g_strv_length(screen->stack));
    } else if (feed->glance && !feed->problem) {
        draw_table(screen, feed->glance);
    } else {
        put_line(0, feed->problem ? feed->problem : "Reading the profile...", A_NORMAL);
    }
    put_line(LINES - 1, foot->str, A_DIM);
}

static void toggle_stack(struct screen *screen, bool may_open) {
    const struct glance *glance = screen->feed->glance;
    bool opens = may_open && !screen->stack && glance && screen->chosen < (int)glance->sites->len;
    g_clear_pointer(&screen->title, g_free);
    g_clear_pointer(&screen->stack, g_strfreev);
    if (opens) {
        const struct glance_site *site = &g_array_index(glance->sites, struct glance_site, screen->chosen);
        screen->title = g_strconcat("The heaviest stack of ", site->name, NULL);
        screen->stack = g_strdupv(site->stack);
    }
    screen->chosen = 0;
}

static void ask_for_filter(struct feed *feed, bool of_process) {
    char answer[ANSWER_BYTES] = "";
    put_line(
        LINES - 1,
        of_process ? "Process id, or nothing for all: " : "Thread id or name, or nothing for all: ", A_BOLD);
    clrtoeol();
    echo();
    timeout(-1);
    bool is_answered = getnstr(answer, sizeof answer - 1) == OK; /* a resize ends it too */
    timeout(KEY_PATIENCE_MS);
    noecho();
    if (!is_answered) return;
    guint64 pid = 0;
    if (*g_strstrip(answer) && of_process &&
        !g_ascii_string_to_unsigned(answer, 10, 1, INT32_MAX, &pid, NULL)) {
        beep();
        return;
    }
    g_mutex_lock(&feed->lock);
    feed_filter(feed, of_process ? (uint32_t)pid : feed->pid,
                of_process ? feed->thread_name
                : *answer  ? answer
                           : NULL);
    g_mutex_unlock(&feed->lock);
}

static void take_key(struct screen *screen, int key) {
    if (key == KEY_DOWN || key == 'j') screen->chosen++;
    if (key == KEY_UP || key == 'k') screen->chosen--;
    if (key == KEY_NPAGE || key == KEY_PPAGE) screen->chosen += key == KEY_NPAGE ? LINES / 2 : -LINES / 2;
    if (key == 's' || key == 'g') screen->by_growth = key == 'g';
    if (key == '\n' || key == KEY_ENTER || key == ESCAPE_KEY) toggle_stack(screen, key != ESCAPE_KEY);
}

bool top_screen_run(struct feed *feed, bool by_growth, const volatile sig_atomic_t *is_interrupted) {
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (!terminal) return false;
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    set_escdelay(KEY_PATIENCE_MS);
    timeout(KEY_PATIENCE_MS);
    struct screen screen = {.feed = feed, .by_growth = by_growth};
    for (int key = ERR; key != 'q' && !*is_interrupted; key = getch()) {
        if (key == 'p' || key == 't') ask_for_filter(feed, key == 'p');
        g_mutex_lock(&feed->lock);
        take_key(&screen, key);
        draw(&screen);
        g_mutex_unlock(&feed->lock);
        refresh();
    }
    endwin();
    delscreen(terminal);
    g_free(screen.title);
    g_strfreev(screen.stack);
    return true;
}
