/* A command-line flag for each MEMTRACK_* variable. */
#pragma once

#include <glib.h>

enum { SETTING_FLAGS_MAX = 16 };

struct setting_flags {
    char *values[SETTING_FLAGS_MAX]; /* in the order of `setting_table` */
};

/* Leaves out `--output` unless `with_output`. A flag for 0 or 1 means 1 without a value. */
void setting_flags_add(struct setting_flags *flags, GOptionContext *context, gboolean with_output);
void setting_flags_deinit(struct setting_flags *flags);

/* This process's environment, with the variables of the flags that were given. */
char **setting_flags_environment(const struct setting_flags *flags);
