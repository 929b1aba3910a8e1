#include "symbolizer/unwind/walker.h"

#include "symbolizer/unwind/arch/frames.h"
#include "symbolizer/unwind/libunwind_step.h"

enum {
    CODE_CACHE_BITS = 14,
    LOADER_ENTRY_BYTES = 2048,
    SEARCH_BYTES = 1 << 16,
    LINKS_TO_TRUST = 3,
    STALE_STEPS_MAX = 4,
    /* What a step can give besides a cause of truncation. */
    STEPPED = 0,
    REACHED_ROOT = 1,
};

struct cached_code {
    uint64_t address, from, until;
    const struct profile_process *process;
    const struct location *location;
};

struct frame {
    uint64_t sp, pc, fp;
    uint64_t until; /* 0 if the frames outside it depend on more than its three registers */
    uint32_t stack;
    bool exact_pc;
};

/* A frame of the walk in progress. */
struct step {
    struct frame frame;
    const struct location *location;
    uint64_t cfa; /* if it was left by its rule */
    uint32_t line;
    bool gap_outside, needs_inner_frames;
};

struct walker {
    struct walker_options options;
    struct code_table *code;
    struct libunwind_stepper *stepper;

    const struct stack_image *image;
    const struct profile_process *process;
    uint64_t ticks;
    /* Rarely needed, so they are not followed through each frame: they are as they were at
     * `steps[others_at]`. */
    struct registers others;
    size_t others_at;
    size_t step_count, known_count;

    struct cached_code code_cache[1 << CODE_CACHE_BITS];
    struct stack_cache stacks;
    struct step steps[STACK_DEPTH_MAX];  /* innermost first */
    struct frame known[STACK_DEPTH_MAX]; /* outermost first */
};

struct walker *walker_new(struct code_table *code, struct stack_table *stacks,
                          struct walker_options options) {
    struct walker *walker = g_new0(struct walker, 1);
    walker->options = options;
    walker->code = code;
    walker->stepper = libunwind_stepper_new();
    walker->stacks.table = stacks;
    return walker;
}

void walker_free(struct walker *walker) {
    libunwind_stepper_free(walker->stepper);
    g_free(walker);
}

static inline const struct cached_code *code_at(struct walker *walker, uint64_t address) {
    struct cached_code *entry = &walker->code_cache[hash_index(address, CODE_CACHE_BITS)];
    if (G_UNLIKELY(entry->address != address || entry->process != walker->process ||
                   walker->ticks < entry->from || walker->ticks >= entry->until)) {
        entry->address = address;
        entry->process = walker->process;
        entry->location = code_table_find(walker->code, walker->process, address, walker->ticks, &entry->from,
                                          &entry->until);
    }
    return entry;
}

static inline uint64_t word_or_zero(const struct walker *walker, uint64_t address) {
    uint64_t word;
    return stack_image_word(walker->image, address, &word) ? word : 0;
}

static struct registers all_registers(struct walker *walker, const struct frame *frame) {
    if (walker->others_at == SIZE_MAX) {
        walker->others = stack_image_registers(walker->image);
        walker->others_at = 0;
    }
    for (; walker->others_at + 1 < walker->step_count; walker->others_at++) {
        const struct step *step = &walker->steps[walker->others_at];
        for (int slot = 0; step->cfa && slot < REGISTER_SAVED_COUNT; slot++)
            if (step->location->rule.saved[slot])
                walker->others.slot[slot] =
                    word_or_zero(walker, step->cfa + (uint64_t)step->location->rule.saved[slot]);
    }
    walker->others.slot[REGISTER_FP] = frame->fp;
    walker->others.slot[REGISTER_SP] = frame->sp;
    walker->others.slot[REGISTER_PC] = frame->pc;
    return walker->others;
}

static G_GNUC_NO_INLINE uint32_t why_no_caller(const struct walker *walker, uint64_t slot,
                                               uint32_t otherwise) {
    const struct stack_image *image = walker->image;
    uint64_t sp = image->recorded.slot[REGISTER_SP];
    if (image->on_side_stack) return slot && slot == image->root_slot ? REACHED_ROOT : TRUNCATED_SIDE_STACK;
    return slot >= sp && slot < image->top && slot - sp >= image->cap ? TRUNCATED_STACK_SIZE : otherwise;
}

static inline uint32_t return_through(const struct walker *walker, uint64_t slot, uint64_t sp,
                                      struct frame *frame, uint32_t otherwise) {
    uint64_t pc = word_or_zero(walker, slot);
    if (G_UNLIKELY(!pc || sp <= frame->sp)) return why_no_caller(walker, slot, otherwise);
    frame->pc = pc;
    frame->sp = sp;
    frame->exact_pc = false;
    return STEPPED;
}

static inline uint32_t step_by_rule(struct walker *walker, struct step *step, struct frame *frame) {
    const struct unwind_rule *rule = &step->location->rule;
    uint64_t base = rule->cfa_base == REGISTER_SP ? frame->sp : frame->fp;
    if (G_UNLIKELY(rule->cfa_base != REGISTER_SP && rule->cfa_base != REGISTER_FP)) {
        base = all_registers(walker, frame).slot[rule->cfa_base];
        step->needs_inner_frames = true;
    }
    uint64_t cfa = step->cfa = base + (uint64_t)rule->cfa_offset;
    if (rule->saved[REGISTER_FP]) frame->fp = word_or_zero(walker, cfa + (uint64_t)rule->saved[REGISTER_FP]);
    uint32_t outcome =
        return_through(walker, cfa + (uint64_t)rule->return_offset, cfa, frame, TRUNCATED_BAD_FRAME);
    frame->exact_pc = rule->signal_frame;
    return outcome;
}

static bool read_word(const void *image, uint64_t address, uint64_t *word) {
    return stack_image_word(image, address, word);
}

static uint32_t step_by_libunwind(struct walker *walker, const struct location *location,
                                  struct frame *frame) {
    struct registers registers = all_registers(walker, frame);
    uint64_t bias = frame->pc - !frame->exact_pc - location->address;
    struct libunwind_frame request = {location->cfi, bias, frame->exact_pc, read_word, walker->image};
    enum step_result result = libunwind_step(walker->stepper, &request, &registers);
    if (result == STEP_ROOT) return REACHED_ROOT;
    /* A signal frame can lead from one stack to another, anywhere in memory. */
    bool advanced = registers.slot[REGISTER_SP] > frame->sp ||
                    (location->rule.signal_frame && walker->image->on_side_stack);
    if (result != STEP_DONE || !advanced) return why_no_caller(walker, 0, TRUNCATED_BAD_FRAME);
    walker->others = registers;
    walker->others_at = walker->step_count;
    *frame = (struct frame){.sp = registers.slot[REGISTER_SP],
                            .pc = registers.slot[REGISTER_PC],
                            .fp = registers.slot[REGISTER_FP],
                            .exact_pc = location->rule.signal_frame};
    return STEPPED;
}

static bool is_in(const struct location *location, const char *file_prefix) {
    return location->module && g_str_has_prefix(module_file_name(location->module), file_prefix);
}

static bool starts_frame_chain(struct walker *walker, uint64_t link) {
    for (int i = 0; i < LINKS_TO_TRUST; i++) {
        uint64_t next = word_or_zero(walker, link + FRAME_SAVED_FP),
                 pc = word_or_zero(walker, link + FRAME_RETURN_ADDRESS);
        if (!pc) return false;
        const struct location *caller = code_at(walker, pc - 1)->location;
        /* Near the start of a JS stack there are too few links, and the chain leads into Node's own code. */
        if (i > 0 && caller->method == STEP_BY_RULE && (is_in(caller, "node") || is_in(caller, "libnode.")))
            return true;
        if (next <= link || next >= walker->image->top) return false;
        if (caller->method != STEP_BY_FRAME_POINTER && !caller->symbol) return false;
        if (!caller->symbol && !caller->module) return false;
        link = next;
    }
    return true;
}

static uint32_t step_by_frame_pointer(struct walker *walker, struct step *step, struct frame *frame) {
    uint64_t link = frame->fp;
    /* V8's deoptimizer calls out after it has dropped the frames that the frame pointer leads to. */
    if (link < frame->sp && step->location->method == STEP_BY_FRAME_POINTER) {
        for (link = frame->sp; !starts_frame_chain(walker, link); link += 8)
            if (link - frame->sp > SEARCH_BYTES) return why_no_caller(walker, link, TRUNCATED_NO_UNWIND_DATA);
        step->gap_outside = true;
    }
    if (link < frame->sp) return why_no_caller(walker, 0, TRUNCATED_NO_UNWIND_DATA);
    frame->fp = word_or_zero(walker, link + FRAME_SAVED_FP);
    return return_through(walker, link + FRAME_RETURN_ADDRESS, link + FRAME_RECORD_BYTES, frame,
                          TRUNCATED_NO_UNWIND_DATA);
}

/* Old toolchains give `_start` no CFI. It calls libc from the very top of the stack. */
static bool is_program_entry(const struct walker *walker, const struct frame *frame) {
    return walker->image->top - frame->sp < LOADER_ENTRY_BYTES && walker->step_count > 1 &&
           is_in(walker->steps[walker->step_count - 2].location, "libc.so");
}

/* Replaces `frame` with its caller's. */
static inline uint32_t step_out(struct walker *walker, struct step *step, struct frame *frame) {
    const struct location *location = step->location;
    if (G_LIKELY(location->method == STEP_BY_RULE && !walker->options.only_libunwind))
        return step_by_rule(walker, step, frame);
    switch (location->method) {
    case STEP_AT_ROOT:
        return walker->options.only_libunwind ? step_by_libunwind(walker, location, frame) : REACHED_ROOT;
    case STEP_BY_RULE:
    case STEP_BY_LIBUNWIND:
        return step_by_libunwind(walker, location, frame);
    case STEP_BY_TRAMPOLINE:
        if (frame->fp == frame->sp) frame->fp = word_or_zero(walker, frame->sp + FRAME_SAVED_FP);
        return return_through(walker, frame->sp + FRAME_RETURN_ADDRESS, frame->sp + FRAME_RECORD_BYTES, frame,
                              TRUNCATED_BAD_FRAME);
    case STEP_AT_LOADER_ENTRY:
        return walker->image->top - frame->sp < LOADER_ENTRY_BYTES ? REACHED_ROOT : TRUNCATED_NO_UNWIND_DATA;
    case STEP_BY_GUESSED_FRAME_POINTER:
        if (is_program_entry(walker, frame)) return REACHED_ROOT;
        step->gap_outside = true;
        return step_by_frame_pointer(walker, step, frame);
    case STEP_BY_FRAME_POINTER:
        return step_by_frame_pointer(walker, step, frame);
    default:
        return TRUNCATED_MODULE;
    }
}

/*
 * While V8 deoptimizes, its builtin's frame pointer can still lead to the frame that it has dropped and
 * partly overwritten. That shows only a step or two later, so this goes back to the builtin and searches
 * instead.
 */
static G_GNUC_NO_INLINE uint32_t step_over_dropped_frame(struct walker *walker, struct frame *frame,
                                                         uint32_t outcome) {
    if (outcome != TRUNCATED_BAD_FRAME && outcome != TRUNCATED_NO_UNWIND_DATA) return outcome;
    size_t index = 0;
    while (index < walker->step_count && walker->steps[index].location->method != STEP_BY_FRAME_POINTER)
        index++;
    if (index == walker->step_count || walker->step_count - index > STALE_STEPS_MAX) return outcome;
    struct step *builtin = &walker->steps[index];
    if (!builtin->location->module || builtin->gap_outside) return outcome;
    *frame = builtin->frame;
    frame->fp = 0;
    if (step_by_frame_pointer(walker, builtin, frame) != STEPPED) return outcome;
    walker->step_count = index + 1;
    walker->others_at = SIZE_MAX;
    return STEPPED;
}

static inline uint32_t add_node(struct walker *walker, uint32_t parent, uint32_t location, uint32_t line) {
    return stack_child(&walker->stacks, (struct stack_node){parent, location, line});
}

/* Appends the new frames to the `known_count` outer ones that still hold, and returns the whole stack. */
static uint32_t adopt_steps(struct walker *walker, uint32_t outcome) {
    struct frame outer = {.until = UINT64_MAX, .stack = STACK_ROOT};
    if (walker->known_count) outer = walker->known[walker->known_count - 1];
    if (outcome > REACHED_ROOT) {
        outer.stack = add_node(walker, STACK_ROOT, outcome, 0);
        walker->steps[walker->step_count - 1].gap_outside = false;
        if (outcome == TRUNCATED_DEPTH) outer.until = 0;
    }
    for (size_t i = walker->step_count; i-- > 0;) {
        const struct step *step = &walker->steps[i];
        uint32_t stack =
            G_UNLIKELY(step->gap_outside) ? add_node(walker, outer.stack, MARKER_GAP, 0) : outer.stack;
        uint64_t until = step->needs_inner_frames ? 0 : MIN(outer.until, step->frame.until);
        outer = step->frame;
        outer.until = until;
        outer.stack =
            step->location->is_memtrack ? stack : add_node(walker, stack, step->location->id, step->line);
        if (walker->known_count < STACK_DEPTH_MAX)
            walker->known[walker->known_count++] = outer;
        else
            walker->known[STACK_DEPTH_MAX - 1].until = 0;
    }
    return outer.stack;
}

static uint32_t walk_image(struct walker *walker) {
    const struct stack_image *image = walker->image;
    uint64_t sp = image->recorded.slot[REGISTER_SP], fp = image->recorded.slot[REGISTER_FP];
    struct frame frame = {.sp = sp, .pc = image->recorded.slot[REGISTER_PC], .fp = fp ? sp + fp - 1 : 0};
    /* With a cap, where a stack is cut depends on where it starts. */
    bool may_reuse =
        !image->on_side_stack && image->cap == UINT64_MAX && !walker->options.whole_stack_each_time;
    size_t known = may_reuse ? walker->known_count : 0;
    walker->others_at = SIZE_MAX;
    walker->step_count = 0;

    uint32_t outcome;
    do {
        while (known && walker->known[known - 1].sp < frame.sp) known--;
        const struct frame *old = &walker->known[known ? known - 1 : 0];
        if (known && frame.sp >= image->changed_below && old->sp == frame.sp && old->pc == frame.pc &&
            old->fp == frame.fp && old->exact_pc == frame.exact_pc && walker->ticks < old->until) {
            walker->known_count = known;
            return adopt_steps(walker, STEPPED);
        }
        const struct cached_code *code = code_at(walker, frame.pc - !frame.exact_pc);
        frame.until = may_reuse ? code->until : 0;
        struct step *step = &walker->steps[walker->step_count++];
        *step = (struct step){.frame = frame, .location = code->location};
        if (step->location->is_python) {
            uint64_t word = word_or_zero(walker, frame.sp + TRAMPOLINE_LINE);
            step->line = is_line_word(word) ? (uint32_t)word : 0;
        }
        outcome = step_out(walker, step, &frame);
        if (G_UNLIKELY(outcome > REACHED_ROOT)) outcome = step_over_dropped_frame(walker, &frame, outcome);
    } while (outcome == STEPPED && walker->step_count < STACK_DEPTH_MAX);
    walker->known_count = 0;
    return adopt_steps(walker, outcome == STEPPED ? TRUNCATED_DEPTH : outcome);
}

static bool keeps_frame_pointer(const struct location *location) {
    return location->method != STEP_BY_RULE || location->rule.cfa_base == REGISTER_FP;
}

/*
 * A function without a frame pointer hides its caller from the chain, which its CFI tells. The chain is whole
 * if it ends in libc, which starts the program and its threads, and is rarely built with frame pointers.
 */
static uint32_t walk_chain(struct walker *walker) {
    const GArray *chain = walker->image->chain;
    uint32_t stack = STACK_ROOT;
    for (guint i = 0; i < chain->len; i++) {
        const struct location *location = code_at(walker, g_array_index(chain, uint64_t, i) - 1)->location;
        if (i == 0) {
            bool starts = (is_in(location, "libc.so") || is_in(location, "ld-linux")) && chain->len > 1;
            if (!starts && location->method != STEP_AT_ROOT)
                stack = add_node(walker, stack, TRUNCATED_CHAIN, 0);
        } else if (!keeps_frame_pointer(location)) {
            stack = add_node(walker, stack, MARKER_GAP, 0);
        }
        if (!location->is_memtrack) stack = add_node(walker, stack, location->id, 0);
    }
    return stack;
}

uint32_t walker_walk(struct walker *walker, const struct stack_image *image,
                     const struct profile_process *process, uint64_t ticks) {
    walker->image = image;
    walker->process = process;
    walker->ticks = ticks;
    if (G_LIKELY(walker->options.mode == UNWIND_DWARF)) return walk_image(walker);
    return walker->options.mode == UNWIND_FP ? walk_chain(walker) : STACK_ROOT;
}
