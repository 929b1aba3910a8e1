/* Lines on stderr, without stdio. Nothing is written once descriptor 2 has become some other file. */
#pragma once

void log_init(void);
void log_strings(const char *const *strings);

#define log_line(...) log_strings((const char *const[]){__VA_ARGS__, NULL})

/* The text for a negative errno. Unlike strerror, it takes no lock and never allocates. */
const char *error_text(int error);
