#include "symbolizer/analysis/page_owners.h"

#include "symbolizer/analysis/estimate.h"
#include "symbolizer/analysis/page_ranges.h"

/* glibc gives memory back only from the top of a heap, and those of threads are aligned to their size. */
enum { ARENA_BITS = 26 };

/* The live blocks on one page. */
struct page_load {
    uint32_t bytes;
    uint32_t given;        /* of the page, to them so far */
    uint32_t site : 31;    /* of one */
    uint32_t is_older : 1; /* it was resident at the attach, so unknown blocks can fill it */
};

struct estimate_of_site {
    uint32_t site;
    uint64_t bytes;
};

struct division {
    const struct resident_request *request;
    struct resident_process *process;
    uint64_t *parts;
    uint64_t page_bytes;
    GTree *mappings;
    GTree *known; /* the process's `known_ranges`, and its ancestors' */
    struct page_load *loads;
    GArray *estimates; /* of what lies in the pages that look free */
    uint64_t free_bytes;
    uint64_t older_bytes; /* of those, in mappings from before an attach */
};

static struct account *account_of(const struct division *division, uint32_t site) {
    return account_at(division->request->accounts, site);
}

static void give(struct division *division, uint32_t site, enum resident_part part, uint64_t bytes) {
    account_of(division, site)->site.value[METRIC_RESIDENT] += bytes;
    division->parts[part] += bytes;
    division->process->total += bytes;
}

static void give_to_remainder(struct division *division, const char *label, enum resident_part part,
                              uint64_t bytes) {
    if (!division->request->has_remainders || !bytes) return;
    GHashTable *remainders = division->process->remainders;
    g_hash_table_insert(remainders, g_strdup(label),
                        GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(remainders, label)) + bytes));
    division->parts[part] += bytes;
    division->process->total += bytes;
}

static void give_to_older(struct division *division, uint64_t bytes) {
    give_to_remainder(division, "[from before the attach]", RESIDENT_OLDER, bytes);
}

static void add_load(struct division *division G_GNUC_UNUSED, struct page_load *load, uint32_t site,
                     uint32_t bytes) {
    load->bytes += bytes;
    load->site = site;
}

/* `given` counts the blocks' own bytes, so that the shares of a page add up to it exactly. */
static void take_share(struct division *division, struct page_load *load, uint32_t site, uint32_t bytes) {
    if (!division->request->has_all_blocks || !load->bytes)
        return give(division, site, RESIDENT_BLOCKS, bytes);
    uint64_t before = load->given * division->page_bytes / load->bytes;
    load->given += bytes;
    uint64_t share = load->given * division->page_bytes / load->bytes - before;
    if (load->is_older) {
        give(division, site, RESIDENT_BLOCKS, MIN(bytes, share));
        return give_to_older(division, share - MIN(bytes, share));
    }
    /* On a fuller page, the rest is mostly the allocator's headers and padding. */
    uint64_t pinned = load->bytes < division->page_bytes / 2 ? share - bytes : 0;
    give(division, site, RESIDENT_BLOCKS, share - pinned);
    give(division, site, RESIDENT_PINNED, pinned);
    account_of(division, site)->site.holds += pinned;
}

typedef void page_visitor(struct division *division, struct page_load *load, uint32_t site, uint32_t bytes);

/* An address can carry the pools' bit, and on aarch64 a tag. */
static uint64_t place_of(const struct live_block *block) { return block->address & (POOL_ADDRESS_BIT - 1); }

static void visit_pages(struct division *division, const struct live_block *block, page_visitor *visit) {
    const struct resident_pages *pages = &division->process->pages;
    uint64_t start = place_of(block), end = start + CLAMP(block->size, 1, POOL_ADDRESS_BIT);
    for (const struct resident_run *each = resident_pages_from(pages, start);
         each < resident_pages_end(pages) && each->run.start < end; each++) {
        for (uint64_t at = MAX(start, each->run.start), next; at < MIN(end, each->run.end); at = next) {
            next = MIN((at | (division->page_bytes - 1)) + 1, end);
            visit(division, &division->loads[each->first_page + ((at - each->run.start) >> pages->page_bits)],
                  block->charge.site, (uint32_t)(next - at));
        }
    }
}

/* A sample stands for others of its kind, which are taken to be as resident as it is. */
static void add_estimate(struct division *division, const struct live_block *block) {
    struct account *account = account_of(division, block->charge.site);
    double mean = (double)division->request->profile->control.sample_bytes;
    uint64_t size = account->site.memory == MEMORY_OBJECTS ? 1 : size_of_sample(block->size, mean);
    uint64_t resident = resident_pages_within(&division->process->pages, place_of(block), size);
    struct estimate_of_site estimate = {block->charge.site,
                                        (uint64_t)((unsigned __int128)block->size * resident / size)};
    if (is_inner(division->request->accounts, account))
        account->site.value[METRIC_RESIDENT] += estimate.bytes;
    else
        g_array_append_val(division->estimates, estimate);
}

static void visit_blocks(struct division *division, const struct live_blocks *blocks, page_visitor *visit) {
    g_auto(BlockWalk) walk = block_walk_begin(blocks);
    for (struct live_block block; block_walk_next(&walk, &block);) {
        if (block.charge.site >= OUTSIDE_SITE) continue;
        if (!division->request->profile->control.sample_bytes &&
            account_of(division, block.charge.site)->site.memory == MEMORY_HEAP)
            visit_pages(division, &block, visit);
        else if (visit == add_load)
            add_estimate(division, &block);
    }
}

static void give_to_estimates(struct division *division) {
    const struct estimate_of_site *all = (const struct estimate_of_site *)division->estimates->data;
    uint64_t wanted = 0, room = division->request->has_remainders ? division->free_bytes : UINT64_MAX;
    for (guint i = 0; i < division->estimates->len; i++) wanted += all[i].bytes;
    for (guint i = 0; i < division->estimates->len; i++) {
        uint64_t bytes =
            wanted > room ? (uint64_t)((unsigned __int128)all[i].bytes * room / wanted) : all[i].bytes;
        give(division, all[i].site,
             account_of(division, all[i].site)->site.memory == MEMORY_HEAP ? RESIDENT_BLOCKS
                                                                           : RESIDENT_RUNTIME_HEAPS,
             bytes);
        division->free_bytes -= MIN(bytes, division->free_bytes);
    }
}

static bool is_selected(const struct selection *selection, struct toucher toucher) {
    bool is_in_window = false;
    for (guint i = 0; i < selection->windows->len; i++) {
        const struct window *window = &g_array_index(selection->windows, struct window, i);
        is_in_window |= window->from <= toucher.ticks && toucher.ticks <= window->to;
    }
    return is_in_window && selection->memory[MEMORY_MAPPED] &&
           selection->takes_thread(toucher.thread, selection->context);
}

static const struct profile_thread *thread_of_fault(const struct profile_process *process,
                                                    const struct sampled_fault *fault) {
    const struct profile_thread *found = NULL;
    GHashTableIter each;
    g_hash_table_iter_init(&each, process->threads);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct profile_thread *thread = value;
        if (thread->tid == fault->tid) return thread;
        /* One that has never called an allocator has no record. */
        if (!found || thread->serial < found->serial) found = thread;
    }
    return found;
}

/* `fault` may be NULL. Without a better estimate, the pages go to the call that mapped them. */
static void give_to_toucher(struct division *division, const struct page_range *mapping, uint64_t appeared,
                            const struct sampled_fault *fault, uint64_t bytes) {
    const struct resident_request *request = division->request;
    struct resident_process *process = division->process;
    struct toucher toucher =
        process->touch ? first_touch_find(process->touch, mapping->stack, appeared) : (struct toucher){0};
    if (fault && !toucher.stack)
        toucher = (struct toucher){STACK_ROOT, thread_of_fault(process->process, fault), appeared};
    if (!toucher.thread)
        toucher.stack = STACK_ROOT;
    else if (fault)
        toucher.stack = fault_stacks_join(process->fault_stacks, process->process, fault, toucher.stack);
    if (toucher.stack ? !is_selected(request->selection, toucher) : !mapping->origin)
        return give_to_remainder(division, "[unknown]", RESIDENT_UNKNOWN, bytes);
    uint32_t site;
    if (toucher.stack && toucher.thread) {
        uint32_t stack =
            stack_table_add(request->stacks, (struct stack_node){toucher.stack, MARKER_TOUCH, 0});
        site = accounts_site(request->accounts, stack, toucher.thread->index, process->process->index,
                             MEMORY_MAPPED);
    } else {
        const struct account *mapper = account_of(division, mapping->origin - 1);
        uint32_t stack = stack_table_add(request->stacks,
                                         (struct stack_node){mapping->stack, MARKER_TOUCH, TOUCH_IS_UNKNOWN});
        site = accounts_site(request->accounts, stack, mapper->site.thread, mapper->process, MEMORY_MAPPED);
    }
    account_of(division, site)->site.is_first_touch = true;
    give(division, site, RESIDENT_UNSEEN_BLOCKS, bytes);
}

static void give_to_touchers(struct division *division, const struct page_range *mapping, uint64_t appeared,
                             uint64_t address, uint64_t end) {
    for (uint64_t next; address < end; address = next) {
        next = end;
        const struct sampled_fault *fault =
            fault_nearest(division->process->process, appeared, address, &next);
        give_to_toucher(division, mapping, appeared, fault, next - address);
    }
}

static bool is_older(const struct division *division, const struct resident_run *run) {
    const struct profile_process *process = division->process->process;
    return division->request->profile->control.attachment && !process->index &&
           run->appeared <= g_array_index(process->page_changes, struct page_changes, 0).ticks;
}

static void give_by_class(struct division *division, const struct resident_run *run,
                          const struct page_range *mapping, uint64_t address, uint64_t bytes) {
    uint32_t kind = run->run.kind;
    const struct resident_request *request = division->request;
    const struct page_range *known = mapping ? NULL : page_ranges_find(division->known, address);
    enum page_class class = page_class_of(kind);
    if (known && known->kind == RANGE_OWN && class != CLASS_ARENA) return;
    if (class == CLASS_STACK || (known && class == CLASS_ANONYMOUS))
        return give_to_remainder(division, "[thread stacks]", RESIDENT_STACKS, bytes);
    if (class == CLASS_CODE) return give_to_remainder(division, "[generated code]", RESIDENT_CODE, bytes);
    if (class == CLASS_FILE && !(mapping && mapping->kind == PAGES_FOR_BLOCKS)) {
        const char *name =
            g_hash_table_lookup(request->profile->page_files, GUINT_TO_POINTER(page_file_of(kind)));
        g_autofree char *label =
            name && *name == '[' ? g_strdup(name) : g_strdup_printf("[file: %s]", name ? name : "?");
        return give_to_remainder(division, label, RESIDENT_FILES, bytes);
    }
    if (!mapping && is_older(division, run)) return give_to_older(division, bytes);
    if (request->has_one_process && division->process->process->forked_from)
        return give_to_remainder(division, "[inherited, or free]", RESIDENT_INHERITED, bytes);
    if (!mapping && class == CLASS_ANONYMOUS && request->profile->control.attachment) {
        division->free_bytes += bytes;
        division->older_bytes += bytes;
        return;
    }
    /* With sampling, most blocks that have a mapping of their own are not known. */
    if (mapping ? mapping->kind == PAGES_FOR_BLOCKS
                : class != CLASS_ANONYMOUS || request->profile->control.sample_bytes)
        division->free_bytes += bytes;
    else
        give_to_remainder(division, "[unknown]", RESIDENT_UNKNOWN, bytes);
    if (mapping && mapping->kind == PAGES_FOR_BLOCKS) division->process->free_outside_libc += bytes;
}

/* The pages hold no block, and lie in one mapping or in none. */
static void give_bare_pages(struct division *division, const struct resident_run *run, uint64_t address,
                            uint64_t bytes) {
    const struct page_range *mapping = page_ranges_find(division->mappings, address);
    uint32_t site = mapping ? live_memory_mapper(division->request->live_memory, mapping, address) : NO_SITE;
    if (mapping && mapping->kind >= PAGES_UNSEEN)
        give_to_touchers(division, mapping, run->appeared, address, address + bytes);
    else if (site != NO_SITE)
        give(division, site, RESIDENT_MAPPINGS, bytes);
    else
        give_by_class(division, run, mapping, address, bytes);
}

/* A shared object can have another site on each page. */
static uint64_t end_of_stretch(const struct division *division, uint64_t address) {
    const struct page_range *mapping = page_ranges_find(division->mappings, address);
    uint64_t end = MIN(page_ranges_next_edge(division->mappings, address),
                       page_ranges_next_edge(division->known, address));
    return mapping && mapping->object ? address + 1 : end;
}

static void divide_bare_pages(struct division *division, const struct resident_run *run) {
    const struct page_load *load = &division->loads[run->first_page];
    for (uint64_t at = run->run.start; at < run->run.end;) {
        uint64_t start = at, end = load->bytes ? at : MIN(end_of_stretch(division, at), run->run.end);
        for (; at < end && !load->bytes; load++) at += division->page_bytes;
        if (at > start) {
            give_bare_pages(division, run, start, at - start);
        } else {
            at += division->page_bytes;
            load++;
        }
    }
}

/* The free pages of glibc's heaps are held by the next block above them. */
static void find_holders(struct division *division) {
    const struct resident_pages *pages = &division->process->pages;
    uint32_t holder = NO_SITE;
    uint64_t heap = 0;
    for (const struct resident_run *each = resident_pages_end(pages);
         each-- > (const struct resident_run *)pages->runs->data;) {
        enum page_class class = page_class_of(each->run.kind);
        if ((class != CLASS_BREAK && class != CLASS_ARENA) || is_older(division, each)) continue;
        for (size_t page = (each->run.end - each->run.start) >> pages->page_bits; page-- > 0;) {
            const struct page_load *load = &division->loads[each->first_page + page];
            uint64_t address = each->run.start + (page << pages->page_bits),
                     own_heap = class == CLASS_BREAK ? 0 : address >> ARENA_BITS;
            if (load->bytes || own_heap != heap) holder = load->bytes ? load->site : NO_SITE;
            heap = own_heap;
            if (!load->bytes && holder != NO_SITE && !page_ranges_find(division->mappings, address))
                account_of(division, holder)->site.holds += division->page_bytes;
        }
    }
}

void page_owners_divide(const struct resident_request *request, struct resident_process *process,
                        uint64_t parts[RESIDENT_PARTS]) {
    if (!process->pages.count) return;
    const struct process_memory *memory = live_memory_of(request->live_memory, process->process->index);
    g_autoptr(GTree) known = page_ranges_known(process->process);
    g_autoptr(GArray) estimates = g_array_new(FALSE, FALSE, sizeof(struct estimate_of_site));
    g_autofree struct page_load *loads = g_new0(struct page_load, process->pages.count);
    struct division division = {
        request,   process, parts, UINT64_C(1) << process->pages.page_bits, memory->pages, known, loads,
        estimates, 0,       0};

    for (const struct resident_run *run = (const struct resident_run *)process->pages.runs->data;
         run < resident_pages_end(&process->pages); run++)
        for (size_t page = 0;
             is_older(&division, run) && page < (run->run.end - run->run.start) >> process->pages.page_bits;
             page++)
            loads[run->first_page + page].is_older = true;
    page_visitor *const passes[] = {add_load, take_share};
    for (size_t i = 0; i < G_N_ELEMENTS(passes); i++) {
        visit_blocks(&division, &memory->blocks, passes[i]);
        visit_blocks(&division, &process->inherited, passes[i]);
    }
    for (guint i = 0; i < process->pages.runs->len; i++)
        divide_bare_pages(&division, &g_array_index(process->pages.runs, struct resident_run, i));
    if (request->has_remainders) find_holders(&division);
    give_to_estimates(&division);
    uint64_t older = MIN(division.free_bytes, division.older_bytes);
    give_to_older(&division, older);
    give_to_remainder(&division, "[allocator: free]", RESIDENT_FREE, division.free_bytes - older);
}
