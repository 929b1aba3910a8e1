#include "symbolizer/scan/roots.h"

#include "symbolizer/analysis/page_ranges.h"
#include "symbolizer/scan/frames.h"

enum { THREAD_DATA_BYTES = 64 << 10, MALLOC_HEADER_BYTES = 16, MALLOC_CHUNK_BYTES_MIN = 32 };

struct roots {
    struct reach *reach;
    const struct capture *capture;
    const struct profile_process *process;
    GTree *known; /* the stacks and memtrack's own memory, as the recording has them */
    GTree *done;  /* what is not to be taken as another mapping */
};

static void mark_done(struct roots *roots, uint64_t start, uint64_t end) {
    page_ranges_put(roots->done, (struct page_range){.start = start, .end = end});
}

/* glibc's lists point to a free chunk's header, whose first word is still the last of the block before. */
static bool is_next_chunk(const struct span *block, uint64_t word) {
    uint64_t chunk =
        MAX((block->size + 8 + MALLOC_HEADER_BYTES - 1) & -MALLOC_HEADER_BYTES, MALLOC_CHUNK_BYTES_MIN);
    return word == span_start(block) + chunk - MALLOC_HEADER_BYTES;
}

/* With `thread_data`, the range holds a thread's own variables, and starts with the first. */
static void add_variables(struct roots *roots, struct loaded_file *file, uint64_t start, uint64_t end,
                          bool thread_data) {
    const struct pointers *pointers = &roots->capture->pointers;
    for (uint32_t at = pointers_below(pointers, start), last = pointers_below(pointers, end); at < last;
         at++) {
        const struct span *block = reach_new_block(roots->reach, pointers_value(pointers, at));
        if (!block || (file->is_system && is_next_chunk(block, pointers_value(pointers, at)))) continue;
        uint64_t address = pointers_address(pointers, at);
        g_autofree char *label = thread_data ? globals_name_thread_local(file, address - start)
                                             : globals_name_variable(file, address);
        reach_take(roots->reach, block, reach_root(roots->reach, label));
    }
}

/* The program's own lie at a fixed place: below the thread's pointer, or on aarch64 just above it. */
static void add_thread_locals(struct roots *roots, struct loaded_file *file, const Elf64_Phdr *segment) {
    uint64_t alignment = MAX(segment->p_align, 1);
    uint64_t offset = file->elf->machine == EM_AARCH64 ? MAX(alignment, 2 * sizeof(uint64_t))
                                                       : -((segment->p_memsz + alignment - 1) & -alignment);
    for (guint i = 0; i < roots->capture->threads->len; i++) {
        uint64_t start =
            g_array_index(roots->capture->threads, struct captured_thread, i).thread_pointer + offset;
        add_variables(roots, file, start, start + segment->p_memsz, true);
    }
}

static void add_files(struct roots *roots, bool of_system) {
    GArray *files = roots->reach->globals->files;
    for (guint i = 0; i < files->len; i++) {
        struct loaded_file *file = &g_array_index(files, struct loaded_file, i);
        for (size_t s = 0; file->is_system == of_system && s < file->elf->segment_count; s++) {
            const Elf64_Phdr *segment = &file->elf->segments[s];
            if (segment->p_type == PT_TLS && file->is_program) add_thread_locals(roots, file, segment);
            if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W)) continue;
            uint64_t start = file->bias + segment->p_vaddr, end = start + segment->p_memsz;
            if (!file->is_memtrack) add_variables(roots, file, start, end, false);
            mark_done(roots, start, end);
        }
    }
    reach_follow(roots->reach);
}

static bool is_programs_own(const struct roots *roots, uint64_t address) {
    return spans_find(roots->reach->heap->blocks, address) ||
           page_ranges_find(roots->reach->heap->mappings, address);
}

/* A coroutine's stack is a block or a part of a mapping, and is read whole as that. */
static void add_thread(struct roots *roots, struct code_table *code, const struct captured_thread *thread) {
    uint64_t sp = thread->registers.slot[REGISTER_SP], top = sp;
    const struct area *area = areas_find(roots->capture->areas, sp);
    const struct page_range *known = page_ranges_find(roots->known, sp);
    bool is_main = area && !strcmp(area->name, "[stack]");
    if (is_main || (area && area_is_above_guard(area) && !is_programs_own(roots, sp))) {
        top = known && !is_main ? MIN(known->end, area->end) : area->end;
        mark_done(roots, area->start, top);
    } else if (known && known->kind == RANGE_OWN) {
        top = known->end;
    }
    frames_add_roots(roots->reach, code, roots->process, thread, top);
}

static bool has_thread(const struct roots *roots, const struct area *area) {
    for (guint i = 0; i < roots->capture->threads->len; i++)
        if (areas_find(roots->capture->areas,
                       g_array_index(roots->capture->threads, struct captured_thread, i).thread_pointer) ==
            area)
            return true;
    return false;
}

/* glibc keeps an ended thread's stack for the next. Only its table of thread-local data is still in use. */
static void add_if_spare_stack(struct roots *roots, const struct area *area) {
    enum { TABLE_HEADER_BYTES = 16 };
    uint64_t near_top = area->end - MIN(THREAD_DATA_BYTES, (area->end - area->start) / 2);
    const struct page_range *known = page_ranges_find(roots->known, near_top);
    if (!known || known->kind != RANGE_STACK || !area_is_above_guard(area) || has_thread(roots, area) ||
        is_programs_own(roots, near_top) || !strcmp(area->name, "[stack]"))
        return;
    const struct pointers *pointers = &roots->capture->pointers;
    for (uint32_t at = pointers_below(pointers, near_top), last = pointers_below(pointers, area->end);
         at < last; at++) {
        const struct span *block = reach_new_block(roots->reach, pointers_value(pointers, at));
        if (block && pointers_value(pointers, at) == span_start(block) + TABLE_HEADER_BYTES)
            reach_take(roots->reach, block, reach_root(roots->reach, "[a spare thread stack]"));
    }
    mark_done(roots, area->start, area->end);
}

static void add_words(struct roots *roots, uint64_t start, uint64_t end, const char *label) {
    const struct pointers *pointers = &roots->capture->pointers;
    for (uint32_t at = pointers_below(pointers, start), last = pointers_below(pointers, end); at < last;
         at++) {
        const struct span *block = reach_new_block(roots->reach, pointers_value(pointers, at));
        if (block) reach_take(roots->reach, block, reach_root(roots->reach, label));
    }
}

/* A large block has a mapping of its own, which the kernel can join to its neighbours. */
static void add_between_blocks(struct roots *roots, uint64_t start, uint64_t end, const char *label) {
    const GArray *blocks = roots->reach->heap->blocks;
    for (uint32_t i = MAX(spans_above(blocks, start), 1) - 1; i < blocks->len && start < end; i++) {
        const struct span *block = &g_array_index(blocks, struct span, i);
        if (span_start(block) > start) add_words(roots, start, MIN(span_start(block), end), label);
        start = MAX(start, span_start(block) + block->size);
    }
    if (start < end) add_words(roots, start, end, label);
}

/* `mapping` is the recording's, or NULL. Without the randomiser, the break follows the program's data. */
static bool is_root(const struct roots *roots, const struct area *area, const struct page_range *mapping,
                    uint64_t address) {
    if (mapping) return mapping->kind != PAGES_FOR_BLOCKS || roots->process->objects_lack_pages;
    if (!strcmp(area->name, "[heap]")) return address < roots->capture->break_start;
    const struct page_range *known = page_ranges_find(roots->known, address);
    return (area->has_file || !area_is_arena(area)) && !(known && known->kind == RANGE_OWN);
}

static void add_other_memory(struct roots *roots, const struct area *area) {
    GTree *mappings = roots->reach->heap->mappings;
    for (uint64_t at = area->start, end; at < area->end; at = end) {
        end = MIN(page_ranges_next_edge(mappings, at), page_ranges_next_edge(roots->known, at));
        end = MIN(MIN(end, area->end), page_ranges_next_edge(roots->done, at));
        if (at < roots->capture->break_start) end = MIN(end, roots->capture->break_start);
        const struct page_range *mapping = page_ranges_find(mappings, at);
        if (!page_ranges_find(roots->done, at) && is_root(roots, area, mapping, at))
            add_between_blocks(roots, at, end,
                               mapping ? "[mapped memory]" : "[thread-local data, or other memory]");
    }
}

void roots_search(struct reach *reach, struct code_table *code, const struct profile_process *process) {
    const struct capture *capture = reach->capture;
    g_autoptr(GTree) known = page_ranges_known(process), done = page_ranges_new();
    struct roots roots = {reach, capture, process, known, done};
    add_files(&roots, false);
    for (guint i = 0; i < capture->threads->len; i++)
        add_thread(&roots, code, &g_array_index(capture->threads, struct captured_thread, i));
    reach_follow(reach);
    add_words(&roots, capture->desk.environment, capture->desk.environment + capture->desk.environment_bytes,
              "environ");
    add_files(&roots, true);
    reach_follow_parts(reach);
    for (const struct area *area = areas_first(capture->areas); area->end; area++) {
        add_if_spare_stack(&roots, area);
        add_other_memory(&roots, area);
    }
    reach_follow(reach);
}
