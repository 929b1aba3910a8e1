/*
 * Names are arbitrary bytes from the profiled program. These functions make them plain text for each format;
 * what cannot be shown is spelled out, as `\x1b` or `\u202e`. Each returns valid UTF-8 that the caller frees.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define ESCAPE_WHOLE SIZE_MAX

/* One line with no control characters. Text beyond `max_characters` gives way to "...". */
char *escape_terminal(const char *text, size_t max_characters);

/* Likewise, for XML content or a quoted attribute. */
char *escape_xml(const char *text, size_t max_characters);

/* One frame of a folded stack. The format has no quoting, so a semicolon becomes a colon, as in perf's. */
char *escape_folded(const char *text);

/* Only spells out invalid UTF-8, for encoders that do their own quoting. */
char *escape_utf8(const char *text);

/* One word of a shell command, in quotes only if it needs them. It is not made safe for a terminal. */
char *escape_shell(const char *text);
