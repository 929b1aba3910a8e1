/* The subcommands of `memtrack`. Each takes the arguments from its own name on, and returns the exit status.
 */
#pragma once

int command_collect(char **arguments);
