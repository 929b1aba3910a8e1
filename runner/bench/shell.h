/*
 * Turns a command that is written as a string into the words to run. A shell that these functions put around
 * it fails when one of its commands does, and not only when the last one does. The caller frees the words.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* No shell if the text needs none, and else the smallest that will do: its allocations count too. */
char **shell_words_as_needed(const char *text);
char **shell_words_for_bash(const char *text);

/* Whether the words are those of `shell_words_for_bash`. */
bool shell_is_bash(char **words);
/* Whether the words start a shell that one of these functions added. */
bool shell_is_added(char **words);
