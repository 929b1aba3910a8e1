/* The MEMTRACK_* variables. One table serves the preload, and the flags of `memtrack run`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Set by the first process of a run to the run's folder, so that its descendants join it. */
#define RUN_VARIABLE "MEMTRACK_RUN"

enum unwind_mode { UNWIND_DWARF, UNWIND_FP, UNWIND_NONE };

struct settings {
    const char *output;   /* NULL: the default */
    const char *v8_flags; /* or NULL */
    enum unwind_mode unwind;
    uint64_t stack_size;          /* 0: the whole stack */
    uint64_t sample_bytes;        /* 0: every allocation */
    uint64_t object_sample_bytes; /* 0: objects are not sampled */
    uint64_t max_size;            /* 0: no limit */
    bool runtimes, python_objects, retainers, keep_raw, debug;
};

struct setting {
    const char *variable, *flag;
    const char *value_name, *help;
    const char *expected, *fallback; /* for the complaint about a bad value */
    bool (*parse)(const char *value, struct settings *settings);
};

/* Ends with an entry that has no variable. */
extern const struct setting setting_table[];

/* A bad value keeps its default, and is passed to `complain` unless that is NULL. */
struct settings settings_read(char *const *environment,
                              void (*complain)(const struct setting *setting, const char *value));

const char *settings_output(const struct settings *settings);
