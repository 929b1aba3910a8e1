/* What `memtrack serve` answers with. Any thread may ask, and they take turns. */
#pragma once

#include "symbolizer/symbolizer.h"

struct pages {
    struct live_view *view;
    bool no_source;
    GMutex lock;    /* of the view */
    GMutex waiting; /* for the next two */
    GCond closing;
    bool is_closing;
};

struct page {
    unsigned status;
    const char *type;
    char *body; /* from malloc */
    size_t size;
};

/* `seconds` is that parameter's text, or NULL. */
struct page pages_get(struct pages *pages, const char *path, const char *seconds);
struct page page_of_error(unsigned status, const char *text);
/* Ends the waits of `?seconds=`. */
void pages_close(struct pages *pages);
