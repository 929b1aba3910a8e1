/* What a report for people opens with: the one site to look at first, and why. */
#pragma once

#include "symbolizer/report/callers.h"
#include "symbolizer/report/formats.h"

/* Many programs lose a few blocks as they start. */
enum { LOST_BYTES_MIN = 16 << 10 };

enum { SUSPECTS_MAX = 10 };

enum finding_kind {
    FINDING_EMPTY, /* no site has any of the metric */
    FINDING_GROWS, /* a leak suspect; the value is its growth */
    FINDING_FILLS, /* the top site of the metric */
};

/* The frames belong to the result. The texts are not escaped, and all but the headline may be NULL. */
typedef struct finding {
    enum finding_kind kind;
    enum metric metric; /* that the value is a share of */
    const struct frame *frame;
    uint64_t value;
    bool is_estimate;
    char *headline;
    char *growth; /* unless the headline has said it: what grows, or that nothing does */
    char *where;  /* the process and the thread, if there are several */
    char *kept_by;
    struct callers *callers; /* NULL if it is empty */
    /* As `leak_suspects` gives them, at most SUSPECTS_MAX, whether or not one leads. */
    GArray *suspects;
    char *doubt;
} Finding;

struct finding *finding_new(const struct result *result, const struct report_options *options);
void finding_free(struct finding *finding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Finding, finding_free)
