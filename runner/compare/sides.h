/* Reads what the command line names as the base and the head: results files, profiles, or moments. */
#pragma once

#include "runner/results/results.h"

/* The values of the flags with these names; each may be NULL. */
struct moments {
    char *from, *to, *at;
};

static inline bool moments_are_given(const struct moments *moments) {
    return moments->from || moments->to || moments->at;
}

/* The head has at least one benchmark. */
bool sides_read(char **paths, const struct moments *moments, GPtrArray **base, GPtrArray **head,
                GError **error);
