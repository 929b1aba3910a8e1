/*
 * Helps ncurses to the terminal's entry in the terminfo database. The ncurses in a wheel or a tarball knows
 * only where the system that built it kept the entries, and how that system named their folders.
 */
#pragma once

/* May set TERMINFO, so it must run before any other thread does. */
void terminal_entry_find(void);
