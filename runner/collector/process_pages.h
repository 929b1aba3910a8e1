/* The resident pages of one process, each with what the kernel's list of mappings says of it. */
#pragma once

#include "common/metadata.h"
#include "runner/collector/pagemap.h"

struct held_pages {
    struct page_run run;
    /* Where others can hold the same pages: pages are the same if both of these are. `source` is 0 otherwise.
     */
    uint64_t source, offset;
};

/* What all the processes of a run have in common. */
struct page_reader;

/* `emit` gets a METADATA_PAGE_FILE for each new file. */
struct page_reader *page_reader_new(void (*emit)(struct metadata *metadata, void *context), void *context);
void page_reader_free(struct page_reader *reader);

/*
 * Appends `struct held_pages` to `out`, in order of address and without memtrack's own files. `family` is the
 * same for processes that are related by forks, or 0 if the process has no such relative. Returns 0 or
 * -errno.
 */
int page_reader_read(struct page_reader *reader, uint32_t proc_id, int pagemap, uint32_t family, GArray *out);
