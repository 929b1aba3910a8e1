/*
 * The words that the scripts in a heap spell outside quotes. A property can be a key of the program's data,
 * as in `sessions[token]`, and so can the name of a class. Such a name is shown only if it is one of these.
 */
#pragma once

#include "preload/runtimes/node/v8_snapshot.h"

/* `source` is a script's string. */
void v8_words_read(struct word_map *words, const struct v8_snapshot *snapshot, const struct v8_node *source);
void v8_words_add(struct word_map *words, const char *text, size_t size);
bool v8_words_have(const struct word_map *words, const char *name, size_t length);
