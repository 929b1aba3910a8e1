/* The subcommands of `memtrack`. Each takes the arguments from its own name on, and returns the exit status.
 */
#pragma once

#include <glib.h>

int command_run(char **arguments);
int command_attach(char **arguments);
int command_top(char **arguments);
int command_serve(char **arguments);
int command_inspect(char **arguments);
int command_snapshot(char **arguments);
int command_scan(char **arguments);
int command_bench(char **arguments);
int command_compare(char **arguments);

/* Returns the words after the options, or NULL once it has said what is wrong. */
char **parse_command_line(GOptionContext *context, char **arguments);
