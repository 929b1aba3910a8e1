#include "symbolizer/unwind/walker.h"

#include "common/shortcuts.h"
#include "symbolizer/unwind/arch/frames.h"
#include "symbolizer/unwind/chain.h"
#include "symbolizer/unwind/libunwind_step.h"
#include "symbolizer/unwind/script_stack.h"

enum {
    LOADER_ENTRY_BYTES = 2048,
    /* What a step can give besides a cause of truncation. */
    STEPPED = 0,
    REACHED_ROOT = 1,
};

struct machine_frame {
    uint64_t sp, pc, fp;
    uint64_t until; /* 0 if the frames outside it depend on more than its three registers */
    uint32_t stack;
    uint16_t scripts; /* how many of an interpreter's own frames that holds */
    bool exact_pc;
    bool vague_sp; /* the true one may be higher: the callee was left by a frame record that floats */
};

/* A frame of the walk in progress. */
struct step {
    struct machine_frame frame;
    const struct location *location;
    uint64_t cfa; /* if it was left by its rule */
    uint32_t line;
    bool gap_outside, needs_inner_frames;
};

struct walker {
    struct walker_options options;
    const struct machine *machine;
    struct libunwind_stepper *stepper;

    const struct stack_image *image;
    const struct deoptimizer *deoptimizer; /* of the process's runtime, or NULL */
    const struct runtime *folding_runtime; /* likewise, in an early walk */
    bool has_doubt;
    uint64_t link_register; /* of the frame that a signal interrupted */
    /* Rarely needed, so not followed through each frame: they are as they were at `steps[others_at]`. */
    struct registers others;
    size_t others_at;
    size_t step_count, known_count;

    struct code_cache code;
    struct stack_cache stacks;
    struct script_stack scripts;
    struct step steps[STACK_DEPTH_MAX];          /* innermost first */
    struct machine_frame known[STACK_DEPTH_MAX]; /* outermost first */
};

struct walker *walker_new(struct code_table *code, struct stack_table *stacks,
                          struct walker_options options) {
    struct walker *walker = g_new0(struct walker, 1);
    walker->options = options;
    walker->machine = code_table_machine(code);
    walker->code.table = code;
    walker->stepper = libunwind_stepper_new();
    walker->stacks.table = stacks;
    walker->scripts.code = &walker->code;
    walker->scripts.stacks = &walker->stacks;
    return walker;
}

void walker_free(struct walker *walker) {
    libunwind_stepper_free(walker->stepper);
    g_free(walker);
}

bool walker_take_doubt(struct walker *walker) {
    bool has_doubt = walker->has_doubt;
    walker->has_doubt = false;
    return has_doubt;
}

void walker_forget_code(struct walker *walker) {
    memset(walker->code.entries, 0, sizeof walker->code.entries);
    walker->code.process = NULL;
}

static inline uint64_t word_or_zero(const struct walker *walker, uint64_t address) {
    return stack_image_word_or_zero(walker->image, address);
}

static struct registers all_registers(struct walker *walker, const struct machine_frame *frame) {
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
                                      struct machine_frame *frame, uint32_t otherwise) {
    uint64_t pc = word_or_zero(walker, slot);
    if (G_UNLIKELY(!pc || sp <= frame->sp)) return why_no_caller(walker, slot, otherwise);
    frame->pc = pc;
    frame->sp = sp;
    frame->exact_pc = frame->vague_sp = false;
    return STEPPED;
}

static inline uint32_t step_to_cfa(const struct walker *walker, struct step *step, uint64_t cfa,
                                   struct machine_frame *frame) {
    const struct unwind_rule *rule = &step->location->rule;
    step->cfa = cfa;
    if (rule->saved[REGISTER_FP]) frame->fp = word_or_zero(walker, cfa + (uint64_t)rule->saved[REGISTER_FP]);
    uint32_t outcome =
        return_through(walker, cfa + (uint64_t)rule->return_offset, cfa, frame, TRUNCATED_BAD_FRAME);
    frame->exact_pc = rule->signal_frame;
    return outcome;
}

static inline uint32_t step_by_rule(struct walker *walker, struct step *step, struct machine_frame *frame) {
    const struct unwind_rule *rule = &step->location->rule;
    uint64_t base = rule->cfa_base == REGISTER_SP ? frame->sp : frame->fp;
    if (G_UNLIKELY(rule->cfa_base != REGISTER_SP && rule->cfa_base != REGISTER_FP)) {
        base = all_registers(walker, frame).slot[rule->cfa_base];
        step->needs_inner_frames = true;
    }
    return step_to_cfa(walker, step, base + (uint64_t)rule->cfa_offset, frame);
}

/* Only a frame that a signal interrupted can still have its return address in a register. */
static uint32_t step_by_link_register(const struct walker *walker, struct step *step,
                                      struct machine_frame *frame) {
    const struct unwind_rule *rule = &step->location->rule;
    step->needs_inner_frames = true;
    uint64_t cfa = frame->sp + (uint64_t)rule->cfa_offset;
    if (!frame->exact_pc || !walker->link_register || cfa < frame->sp) return TRUNCATED_BAD_FRAME;
    uint64_t fp =
        rule->saved[REGISTER_FP] ? word_or_zero(walker, cfa + (uint64_t)rule->saved[REGISTER_FP]) : frame->fp;
    *frame = (struct machine_frame){.sp = cfa, .pc = walker->link_register, .fp = fp};
    return STEPPED;
}

/* A signal frame can lead from one stack to another, anywhere in memory. */
static uint32_t step_to_registers(struct walker *walker, const struct registers *caller, bool interrupted,
                                  struct machine_frame *frame) {
    bool advanced = caller->slot[REGISTER_SP] > frame->sp || (interrupted && walker->image->on_side_stack);
    if (!advanced || !caller->slot[REGISTER_PC]) return why_no_caller(walker, 0, TRUNCATED_BAD_FRAME);
    walker->others = *caller;
    walker->others_at = walker->step_count;
    *frame = (struct machine_frame){.sp = caller->slot[REGISTER_SP],
                                    .pc = caller->slot[REGISTER_PC],
                                    .fp = caller->slot[REGISTER_FP],
                                    .exact_pc = interrupted};
    return STEPPED;
}

static uint32_t step_by_signal_frame(struct walker *walker, struct machine_frame *frame) {
    const struct signal_frame_layout *layout = &walker->machine->signal_frame;
    struct registers caller;
    for (int slot = 0; slot < REGISTER_COUNT; slot++)
        caller.slot[slot] = layout->offset[slot] ? word_or_zero(walker, frame->sp + layout->offset[slot]) : 0;
    walker->link_register =
        layout->link_register ? word_or_zero(walker, frame->sp + layout->link_register) : 0;
    return step_to_registers(walker, &caller, true, frame);
}

static bool read_word(const void *image, uint64_t address, uint64_t *word) {
    return stack_image_word(image, address, word);
}

static uint32_t step_by_libunwind(struct walker *walker, const struct location *location,
                                  struct machine_frame *frame) {
    struct registers registers = all_registers(walker, frame);
    uint64_t bias = frame->pc - !frame->exact_pc - location->address;
    struct libunwind_frame request = {location->cfi, bias, frame->exact_pc, read_word, walker->image};
    enum step_result result = libunwind_step(walker->stepper, &request, &registers);
    if (result == STEP_ROOT) return REACHED_ROOT;
    if (result != STEP_DONE) return why_no_caller(walker, 0, TRUNCATED_BAD_FRAME);
    return step_to_registers(walker, &registers, location->rule.signal_frame, frame);
}

/* A register that is no frame pointer can point to any two words, such as two links within the stack. */
static bool holds_frame_record(const struct walker *walker, uint64_t link) {
    uint64_t pc = word_or_zero(walker, link + FRAME_RETURN_ADDRESS);
    return walker->image->on_side_stack || pc < link || pc >= walker->image->top;
}

static uint32_t step_by_frame_pointer(const struct walker *walker, struct machine_frame *frame) {
    uint64_t link = frame->fp;
    if (link < frame->sp || !holds_frame_record(walker, link))
        return why_no_caller(walker, 0, TRUNCATED_NO_UNWIND_DATA);
    frame->fp = word_or_zero(walker, link + FRAME_SAVED_FP);
    uint32_t outcome = return_through(walker, link + FRAME_RETURN_ADDRESS, link + FRAME_RECORD_BYTES, frame,
                                      TRUNCATED_NO_UNWIND_DATA);
    frame->vague_sp = walker->machine->frame_records_float;
    return outcome;
}

/*
 * When every allocation is recorded, the stack before this one is from the same turn of the deoptimizer, and
 * has its caller. That is lost where a chunk begins in between.
 */
static G_GNUC_NO_INLINE uint32_t step_over_dropped_frame(const struct walker *walker,
                                                         struct machine_frame *frame) {
    const struct stack_image *image = walker->image;
    if (walker->options.sampled || image->on_side_stack ||
        image->changed_below > frame->sp + walker->deoptimizer->stack_bytes)
        return TRUNCATED_DEOPTIMIZER;
    for (size_t i = walker->known_count; i-- > 1 && walker->known[i].fp <= frame->sp;) {
        if (frame->pc - walker->known[i].pc >= walker->deoptimizer->code_bytes) continue;
        *frame = walker->known[i - 1];
        return STEPPED;
    }
    return TRUNCATED_DEOPTIMIZER;
}

static uint32_t step_with_deoptimizer(const struct walker *walker, struct step *step,
                                      struct machine_frame *frame) {
    if (walker->deoptimizer->has_dropped_frame((struct stack_reader){read_word, walker->image}, frame->sp,
                                               frame->fp))
        return step_over_dropped_frame(walker, frame);
    /* The builtin that moves a loop to baseline code has a value where the return address belongs. */
    uint64_t next = word_or_zero(walker, frame->fp + FRAME_SAVED_FP);
    if (G_UNLIKELY(!word_or_zero(walker, frame->fp + FRAME_RETURN_ADDRESS) && next > frame->fp)) {
        step->gap_outside = true;
        frame->fp = next;
    }
    return step_by_frame_pointer(walker, frame);
}

static uint32_t step_by_guess(struct walker *walker, struct step *step, struct machine_frame *frame) {
    step->gap_outside = walker->has_doubt = true;
    return step_by_frame_pointer(walker, frame);
}

/* The rule tells where in the frame its record is, and so gives the stack pointer back. */
static uint32_t step_by_rule_from_record(struct walker *walker, struct step *step,
                                         struct machine_frame *frame) {
    const struct unwind_rule *rule = &step->location->rule;
    if (!rule->has_frame_record) return step_by_guess(walker, step, frame);
    uint64_t cfa = frame->fp - (uint64_t)rule->saved[REGISTER_FP];
    if (frame->fp < frame->sp || cfa - (uint64_t)rule->cfa_offset < frame->sp)
        return why_no_caller(walker, 0, TRUNCATED_BAD_FRAME);
    return step_to_cfa(walker, step, cfa, frame);
}

static uint32_t step_by_trampoline(const struct walker *walker, struct machine_frame *frame) {
    if (frame->vague_sp) return step_by_frame_pointer(walker, frame);
    if (frame->fp == frame->sp) frame->fp = word_or_zero(walker, frame->sp + FRAME_SAVED_FP);
    return return_through(walker, frame->sp + FRAME_RETURN_ADDRESS, frame->sp + FRAME_RECORD_BYTES, frame,
                          TRUNCATED_BAD_FRAME);
}

/* Old toolchains give `_start` no CFI. It calls libc from the very top of the stack. */
static bool is_program_entry(const struct walker *walker, const struct machine_frame *frame) {
    return walker->image->top - frame->sp < LOADER_ENTRY_BYTES && walker->step_count > 1 &&
           code_table_in_libc_start(walker->code.table, walker->steps[walker->step_count - 2].location);
}

/* The rule at a function's first instruction. No return address has it. */
static bool is_function_entry(const struct location *location) {
    const struct unwind_rule *rule = &location->rule;
    return rule->kind == RULE_LEAF || (rule->kind == RULE_OFFSETS && rule->cfa_base == REGISTER_SP &&
                                       rule->cfa_offset == sizeof(uint64_t));
}

/*
 * musl has no CFI, and uses the frame pointer for other things, so its frames cannot be stepped over. But at
 * the start of a thread nothing is left to find: the words above hold no return address into other code.
 */
static G_GNUC_NO_INLINE uint32_t step_in_musl(struct walker *walker, const struct machine_frame *frame) {
    const struct stack_image *image = walker->image;
    const struct module *musl = walker->steps[walker->step_count - 1].location->module;
    if (image->on_side_stack || image->cap != UINT64_MAX || image->top - frame->sp >= LOADER_ENTRY_BYTES)
        return why_no_caller(walker, 0, TRUNCATED_NO_UNWIND_DATA);
    for (uint64_t slot = frame->sp; slot < image->top; slot += sizeof slot) {
        uint64_t word = word_or_zero(walker, slot);
        if (!word || (word >= slot && word <= image->top)) continue;
        const struct location *location = code_at(&walker->code, word)->location;
        if (location->module != musl && !location->is_memtrack && !is_function_entry(location))
            return TRUNCATED_NO_UNWIND_DATA;
    }
    return REACHED_ROOT;
}

static inline uint32_t step_without_cfi(struct walker *walker, struct step *step,
                                        struct machine_frame *frame) {
    const struct machine *machine = walker->machine;
    if (machine->is_signal_frame && !frame->vague_sp &&
        machine->is_signal_frame(walker->image, frame->sp, frame->fp)) {
        /* No call came before this return address. */
        step->location = code_at(&walker->code, frame->pc)->location;
        return step_by_signal_frame(walker, frame);
    }
    switch (step->location->method) {
    case STEP_AT_LOADER_ENTRY:
        return walker->image->top - frame->sp < LOADER_ENTRY_BYTES ? REACHED_ROOT : TRUNCATED_NO_UNWIND_DATA;
    case STEP_IN_MUSL:
        return step_in_musl(walker, frame);
    case STEP_BY_GUESSED_FRAME_POINTER:
        return is_program_entry(walker, frame) ? REACHED_ROOT : step_by_guess(walker, step, frame);
    case STEP_BY_FRAME_POINTER:
        return walker->deoptimizer ? step_with_deoptimizer(walker, step, frame)
                                   : step_by_frame_pointer(walker, frame);
    default:
        return TRUNCATED_MODULE;
    }
}

/* Replaces `frame` with its caller's. */
static inline uint32_t step_out(struct walker *walker, struct step *step, struct machine_frame *frame) {
    const struct location *location = step->location;
    bool only_libunwind = walker->options.only_libunwind;
    if (G_LIKELY(location->method == STEP_BY_RULE && !(only_libunwind | frame->vague_sp)))
        return step_by_rule(walker, step, frame);
    switch (location->method) {
    case STEP_AT_ROOT:
        return only_libunwind ? step_by_libunwind(walker, location, frame) : REACHED_ROOT;
    case STEP_BY_RULE:
        if (only_libunwind) return step_by_libunwind(walker, location, frame);
        return location->rule.cfa_base == REGISTER_SP ? step_by_rule_from_record(walker, step, frame)
                                                      : step_by_rule(walker, step, frame);
    case STEP_BY_LIBUNWIND:
        return step_by_libunwind(walker, location, frame);
    case STEP_BY_LINK_REGISTER:
        return step_by_link_register(walker, step, frame);
    case STEP_BY_SIGNAL_FRAME:
        return step_by_signal_frame(walker, frame);
    case STEP_BY_TRAMPOLINE:
        return step_by_trampoline(walker, frame);
    default:
        return step_without_cfi(walker, step, frame);
    }
}

static inline uint32_t add_node(struct walker *walker, uint32_t parent, uint32_t location, uint32_t line) {
    return stack_child(&walker->stacks, (struct stack_node){parent, location, line});
}

/* Appends the new frames to the `known_count` outer ones that still hold, and returns the whole stack. */
static uint32_t adopt_steps(struct walker *walker, uint32_t outcome) {
    struct machine_frame outer = {.until = UINT64_MAX, .stack = STACK_ROOT};
    if (walker->known_count) outer = walker->known[walker->known_count - 1];
    if (outcome > REACHED_ROOT) {
        outer.stack = add_node(walker, STACK_ROOT, outcome, 0);
        walker->steps[walker->step_count - 1].gap_outside = false;
        if (outcome == TRUNCATED_DEPTH) outer.until = 0;
        /* Nothing can bring back what was not recorded. */
        walker->has_doubt |= outcome != TRUNCATED_STACK_SIZE && outcome != TRUNCATED_DEOPTIMIZER;
    }
    struct script_stack *scripts = &walker->scripts;
    bool has_scripts = walker->image->script_count;
    scripts->placed = outer.scripts;
    /* They run on another stack than the one that was walked. */
    if (G_UNLIKELY(has_scripts && walker->image->on_side_stack))
        outer.stack = script_stack_add_within(
            scripts, outer.stack, 0,
            MIN(walker->steps[0].frame.sp, walker->steps[walker->step_count - 1].frame.sp));
    for (size_t i = walker->step_count; i-- > 0;) {
        const struct step *step = &walker->steps[i];
        uint32_t stack =
            G_UNLIKELY(step->gap_outside) ? add_node(walker, outer.stack, MARKER_GAP, 0) : outer.stack;
        uint64_t until = step->needs_inner_frames ? 0 : MIN(outer.until, step->frame.until);
        outer = step->frame;
        outer.until = until;
        /* A runtime's own trampoline would name its frame a second time. */
        bool is_left_out = step->location->is_memtrack || (has_scripts && step->location->is_trampoline);
        /* What calls back from musl has no exported name, and can follow a symbol whose size is not known. */
        is_left_out |= step->location->method == STEP_IN_MUSL && i;
        outer.stack = is_left_out ? stack : add_node(walker, stack, step->location->id, step->line);
        if (has_scripts) outer.stack = script_stack_add_within(scripts, outer.stack, outer.sp, UINT64_MAX);
        outer.scripts = (uint16_t)scripts->placed;
        if (walker->known_count < STACK_DEPTH_MAX)
            walker->known[walker->known_count++] = outer;
        else
            walker->known[STACK_DEPTH_MAX - 1].until = 0;
    }
    return script_stack_add_within(scripts, outer.stack, 0, UINT64_MAX);
}

/* Puts the interpreted function in its interpreter's place, if the frame tells which it is. */
static G_GNUC_NO_INLINE void find_interpreted_function(struct walker *walker, struct step *step) {
    uint64_t word =
        word_or_zero(walker, step->frame.fp + (uint64_t)step->location->interpreted_function_offset);
    if (!word) return;
    const struct cached_code *code = code_at(&walker->code, word);
    step->frame.until = MIN(step->frame.until, code->until);
    if (code->location->symbol && code->location->symbol->start == word) step->location = code->location;
}

static inline uint32_t line_at(const struct walker *walker, uint64_t address) {
    uint64_t word = word_or_zero(walker, address);
    return is_line_word(word) ? (uint32_t)word : 0;
}

/* The word may be no position, which only the frame's symbol will tell. */
static void take_unnamed_frame(struct walker *walker, struct step *step) {
    if (walker->folding_runtime)
        step->line =
            line_at(walker, step->frame.fp + (uint64_t)walker->folding_runtime->usual_position_offset);
    else
        walker->has_doubt = true;
}

/* A script that only switches to a coroutine has its frames outside the call. */
static bool starts_coroutine(const struct stack_image *image, const struct machine_frame *frame) {
    return !image->script_count || image->scripts[0].anchor < frame->sp;
}

static uint32_t walk_image(struct walker *walker) {
    const struct stack_image *image = walker->image;
    uint64_t sp = image->recorded.slot[REGISTER_SP], fp = image->recorded.slot[REGISTER_FP];
    struct machine_frame frame = {.sp = sp,
                                  .pc = image->recorded.slot[REGISTER_PC],
                                  .fp = fp ? sp + fp - 1 : 0,
                                  .exact_pc = image->is_interrupted};
    if (G_UNLIKELY(image->is_interrupted)) walker->link_register = image->link_register;
    /* With a cap, where a stack is cut depends on where it starts. */
    bool may_reuse =
        !image->on_side_stack && image->cap == UINT64_MAX && !walker->options.whole_stack_each_time;
    size_t known = may_reuse ? walker->known_count : 0;
    walker->others_at = SIZE_MAX;
    walker->step_count = 0;

    uint32_t outcome;
    do {
        while (known && walker->known[known - 1].sp < frame.sp) known--;
        const struct machine_frame *old = &walker->known[known ? known - 1 : 0];
        if (known && frame.sp >= image->changed_below && old->sp == frame.sp && old->pc == frame.pc &&
            old->fp == frame.fp && old->exact_pc == frame.exact_pc && old->vague_sp == frame.vague_sp &&
            walker->code.ticks < old->until) {
            walker->known_count = known;
            return adopt_steps(walker, STEPPED);
        }
        const struct cached_code *code = code_at(&walker->code, frame.pc - !frame.exact_pc);
        frame.until = may_reuse ? code->until : 0;
        struct step *step = &walker->steps[walker->step_count++];
        *step = (struct step){.frame = frame, .location = code->location};
        if (step->location->is_trampoline && !frame.vague_sp)
            step->line = line_at(walker, frame.sp + TRAMPOLINE_LINE);
        else if (step->location->position_offset)
            step->line = line_at(walker, frame.fp + (uint64_t)step->location->position_offset);
        else if (!step->location->path && walker->options.is_early)
            take_unnamed_frame(walker, step);
        if (G_UNLIKELY(step->location->interpreted_function_offset)) find_interpreted_function(walker, step);
        outcome = G_UNLIKELY(step->location->switches_stacks) && starts_coroutine(image, &frame)
                      ? REACHED_ROOT
                      : step_out(walker, step, &frame);
    } while (outcome == STEPPED && walker->step_count < STACK_DEPTH_MAX);
    walker->known_count = 0;
    return adopt_steps(walker, outcome == STEPPED ? TRUNCATED_DEPTH : outcome);
}

uint32_t walker_walk(struct walker *walker, const struct stack_image *image,
                     const struct profile_process *process, uint64_t ticks) {
    walker->image = image;
    if (process != walker->code.process) {
        walker->deoptimizer = runtimes_deoptimizer(process);
        walker->folding_runtime = runtimes_that_folds(process);
    }
    walker->code.process = process;
    walker->code.ticks = ticks;
    script_stack_begin(&walker->scripts, image);
    if (G_LIKELY(walker->options.mode == UNWIND_DWARF)) return walk_image(walker);
    if (walker->options.mode != UNWIND_FP) return STACK_ROOT;
    return chain_walk(image->chain, script_stack_add_within(&walker->scripts, STACK_ROOT, 0, UINT64_MAX),
                      &walker->code, &walker->stacks);
}

static bool add_check(GArray *checks, uint64_t sp, uint64_t slot, bool is_link, uint64_t word) {
    uint64_t place = slot ? (slot - sp) / 8 : SHORTCUT_FRAME_POINTER, value = is_link ? word - sp : word;
    g_array_append_vals(checks, &(uint64_t){shortcut_check(place, is_link, value)}, 1);
    return (!slot || (place < SHORTCUT_FRAME_POINTER && (slot - sp) % 8 == 0)) && value <= ENTRY_VALUE_MAX;
}

bool walker_list_checks(struct walker *walker, GArray *checks, uint64_t *pc, uint64_t *depth) {
    const struct stack_image *image = walker->image;
    if (walker->options.mode != UNWIND_DWARF || image->on_side_stack || image->script_count ||
        walker->known_count - 1 >= SHORTCUT_CHECKS_MAX)
        return false;
    const struct machine_frame *frame = &walker->known[walker->known_count - 1];
    uint64_t sp = frame->sp, fp_slot = 0; /* 0 while it is in the register */
    *pc = frame->pc;
    *depth = image->top - sp;
    for (;; frame--) {
        const struct location *location = code_at(&walker->code, frame->pc - 1)->location;
        const struct unwind_rule *rule = &location->rule;
        if (frame->exact_pc || frame->vague_sp || location->switches_stacks || !location->path) return false;
        if (frame == walker->known) return location->method == STEP_AT_ROOT;
        uint64_t cfa = frame[-1].sp;
        if (location->method != STEP_BY_RULE ||
            (rule->cfa_base != REGISTER_SP &&
             (rule->cfa_base != REGISTER_FP || !add_check(checks, sp, fp_slot, true, frame->fp))) ||
            !add_check(checks, sp, cfa + (uint64_t)rule->return_offset, false, frame[-1].pc))
            return false;
        if (rule->saved[REGISTER_FP]) fp_slot = cfa + (uint64_t)rule->saved[REGISTER_FP];
    }
}
