#include "symbolizer/unwind/libunwind_step.h"

#include <libunwind.h>

#include "symbolizer/elf/cfi_image.h"
#include "symbolizer/unwind/arch/libunwind_target.h"
#include "symbolizer/unwind/arch/machines.h"
#include "symbolizer/unwind/rule.h"

/* Exported, and the only way to hand libunwind an FDE, but declared in none of its headers. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                               void *);

/* libunwind reads CFI and stack from one address space. No process has a stack here. */
#define IMAGE_ADDRESS UINT64_C(0x4000000000000000)

/* Opens the image, and is the whole of libunwind's search table. */
struct search_row {
    int32_t start_offset, fde_offset;
};

struct libunwind_stepper {
    unw_addr_space_t space;
    const struct machine *machine;
    /* The rest describes the step under way. */
    const struct libunwind_frame *frame;
    const struct registers *registers;
    GByteArray *image;
    uint64_t code_start, code_end;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, int need_unwind_info,
                          void *argument) {
    const struct libunwind_stepper *stepper = argument;
    unw_dyn_info_t table = {
        .start_ip = stepper->code_start,
        .end_ip = stepper->code_end,
        .format = UNW_INFO_FORMAT_IP_OFFSET,
        .u.rti = {.segbase = IMAGE_ADDRESS,
                  .table_data = IMAGE_ADDRESS,
                  .table_len = sizeof(struct search_row) / sizeof(unw_word_t)},
    };
    /* Never UNW_ENOINFO: on that, libunwind goes on to guess from the frame pointer. */
    if (pc < table.start_ip || pc >= table.end_ip) return -UNW_EINVAL;
    return search_unwind_table(space, pc, &table, info, need_unwind_info, argument) < 0 ? -UNW_EINVAL : 0;
}

/* libunwind frees what its own table search allocated. */
static void put_unwind_info(G_GNUC_UNUSED unw_addr_space_t space, G_GNUC_UNUSED unw_proc_info_t *info,
                            G_GNUC_UNUSED void *argument) {}

static int get_dyn_info_list_addr(G_GNUC_UNUSED unw_addr_space_t space, G_GNUC_UNUSED unw_word_t *address,
                                  G_GNUC_UNUSED void *argument) {
    return -UNW_ENOINFO;
}

static int access_mem(G_GNUC_UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                      void *argument) {
    struct libunwind_stepper *stepper = argument;
    if (write) return -UNW_EINVAL;

    uint64_t word;
    if (address - IMAGE_ADDRESS <= stepper->image->len - sizeof word)
        memcpy(&word, stepper->image->data + (address - IMAGE_ADDRESS), sizeof word);
    else if (!stepper->frame->read(stepper->frame->stack, address, &word))
        return -UNW_EINVAL;
    *value = word;
    return 0;
}

static int access_reg(G_GNUC_UNUSED unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *argument) {
    const struct libunwind_stepper *stepper = argument;
    enum register_slot slot;
    if (write || !machine_slot(stepper->machine, (uint64_t)number, &slot)) return -UNW_EBADREG;
    *value = stepper->registers->slot[slot];
    return 0;
}

static int access_fpreg(G_GNUC_UNUSED unw_addr_space_t space, G_GNUC_UNUSED unw_regnum_t number,
                        G_GNUC_UNUSED unw_fpreg_t *value, G_GNUC_UNUSED int write,
                        G_GNUC_UNUSED void *argument) {
    return -UNW_EBADREG;
}

struct libunwind_stepper *libunwind_stepper_new(void) {
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
        .access_fpreg = access_fpreg,
    };
    struct libunwind_stepper *stepper = g_new0(struct libunwind_stepper, 1);
    stepper->machine = machine_of(LIBUNWIND_MACHINE);
    stepper->image = g_byte_array_new();
    stepper->space = unw_create_addr_space(&accessors, 0);
    /* The cache goes by address alone, and one address can belong to several tables over time. */
    if (stepper->space) unw_set_caching_policy(stepper->space, UNW_CACHE_NONE);
    return stepper;
}

void libunwind_stepper_free(struct libunwind_stepper *stepper) {
    if (!stepper) return;
    if (stepper->space) unw_destroy_addr_space(stepper->space);
    g_byte_array_unref(stepper->image);
    g_free(stepper);
}

static bool load_entry(struct libunwind_stepper *stepper, const struct cfi_table *table, uint64_t address,
                       uint64_t pc) {
    struct cfi_entry entry;
    if (!table || cfi_table_machine(table) != LIBUNWIND_MACHINE || !cfi_table_find(table, address, &entry) ||
        entry.return_register != stepper->machine->number[REGISTER_PC])
        return false;

    /*
     * libunwind takes the pc of a first frame as exact. For a return address this places the code one byte
     * higher, which selects the call's row, while expressions still see the true pc.
     */
    stepper->code_start = pc - (address - entry.start);
    stepper->code_end = stepper->code_start + entry.size;

    uint32_t fde_offset;
    g_byte_array_set_size(stepper->image, sizeof(struct search_row));
    if (!cfi_image_append(stepper->image, &entry, stepper->code_start, &fde_offset)) return false;
    struct search_row row = {0, (int32_t)fde_offset};
    memcpy(stepper->image->data, &row, sizeof row);
    return true;
}

static bool read_caller(const struct libunwind_stepper *stepper, unw_cursor_t *cursor,
                        struct registers *caller) {
    for (enum register_slot slot = 0; slot < REGISTER_COUNT; slot++) {
        unw_word_t value;
        bool known = unw_get_reg(cursor, stepper->machine->number[slot], &value) == 0;
        if (!known && slot >= REGISTER_SAVED_COUNT) return false;
        /* Like a cleared word of the stack, a lost register only stops a later frame that needs it. */
        caller->slot[slot] = known ? value : 0;
    }
    return caller->slot[REGISTER_PC] != 0;
}

enum step_result libunwind_step(struct libunwind_stepper *stepper, const struct libunwind_frame *frame,
                                struct registers *registers) {
    uint64_t pc = registers->slot[REGISTER_PC];
    uint64_t address = pc - frame->bias - !frame->exact_pc;
    if (!stepper->space || !stepper->machine || !load_entry(stepper, frame->table, address, pc))
        return STEP_FAILED;
    stepper->frame = frame;
    stepper->registers = registers;

    unw_cursor_t cursor;
    struct registers caller;
    if (unw_init_remote(&cursor, stepper->space, stepper) < 0) return STEP_FAILED;
    if (unw_step(&cursor) >= 0 && read_caller(stepper, &cursor, &caller)) {
        *registers = caller;
        return STEP_DONE;
    }
    /* libunwind reports a return address that was cleared just as one that the CFI leaves undefined. */
    return unwind_rule_at(frame->table, address).kind == RULE_ROOT ? STEP_ROOT : STEP_FAILED;
}
