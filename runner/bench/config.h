/* What to measure: the targets of a `memtrack.yml`, or of a `codspeed.yml`. */
#pragma once

#include "runner/results/gate.h"

enum harness {
    HARNESS_DETECT,
    HARNESS_NONE,
    HARNESS_CODSPEED, /* the command marks its own benchmarks, through CodSpeed's protocol */
};

struct target {
    char *name;
    char **command;
    char *directory;        /* absolute */
    GPtrArray *environment; /* NAME=value */
    unsigned rounds;        /* 0: the default */
    uint64_t timeout_ns;    /* 0: the default */
    enum harness harness;
    bool is_exec; /* CodSpeed's `exec`, which no shell runs */
    struct gate gate;
};

struct target *target_new(void);
void target_free(struct target *target);

/* The path of the nearest file with a usual name, from the working directory up to its git root; or NULL. */
char *config_find(void);

/* An array of targets. An error names the file, the line and the cause. */
GPtrArray *config_read(const char *path, GError **error);
GPtrArray *config_parse(const char *text, size_t size, const char *path, GError **error);
