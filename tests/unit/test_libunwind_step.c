/* Walks this program's own stack, through a signal frame and a realigned frame, to its root. */
#include <alloca.h>
#include <check.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#include "symbolizer/unwind/libunwind_step.h"
#include "symbolizer/unwind/rule.h"
#include "tests/unit/suite.h"

#if defined(__x86_64__)

enum { MAX_FRAMES = 64 };

struct module {
    uint64_t pc; /* the query */
    uint64_t bias;
    struct cfi_table *table;
};

static int find_module(struct dl_phdr_info *info, G_GNUC_UNUSED size_t size, void *argument) {
    struct module *module = argument;
    const ElfW(Phdr) *code = NULL, *header = NULL, *end = info->dlpi_phdr + info->dlpi_phnum;
    for (const ElfW(Phdr) *p = info->dlpi_phdr; p < end; p++) {
        if (p->p_type == PT_GNU_EH_FRAME) header = p;
        if (p->p_type == PT_LOAD && module->pc - info->dlpi_addr - p->p_vaddr < p->p_memsz) code = p;
    }
    if (!code || !header) return 0;

    const int32_t *words = (const int32_t *)(info->dlpi_addr + header->p_vaddr);
    uint64_t address = header->p_vaddr + sizeof *words + words[1], length = 0;
    for (const ElfW(Phdr) *p = info->dlpi_phdr; p < end; p++)
        if (p->p_type == PT_LOAD && address - p->p_vaddr < p->p_memsz)
            length = p->p_vaddr + p->p_memsz - address;
    g_autoptr(GBytes) eh_frame = g_bytes_new_static((const void *)(info->dlpi_addr + address), length);
    g_autoptr(GBytes) eh_frame_hdr = g_bytes_new_static(words, header->p_memsz);
    module->bias = info->dlpi_addr;
    module->table = cfi_table_new(
        &(struct cfi_sections){EM_X86_64, eh_frame, address, eh_frame_hdr, header->p_vaddr, NULL});
    return 1;
}

static bool read_own_stack(const void *lowest, uint64_t address, uint64_t *word) {
    if (address < (uint64_t)lowest) return false;
    *word = *(const uint64_t *)address;
    return true;
}

static struct {
    void *expected[MAX_FRAMES], *found[MAX_FRAMES];
    int expected_count, found_count, signal_frames, expressions;
    enum step_result last;
} walk;

static void walk_stack(G_GNUC_UNUSED int number) {
    walk.expected_count = backtrace(walk.expected, MAX_FRAMES);
    ucontext_t context;
    getcontext(&context);
    const greg_t *r = context.uc_mcontext.gregs;
    struct registers registers = {
        {r[REG_RBP], r[REG_RBX], r[REG_R12], r[REG_R13], r[REG_R14], r[REG_R15], r[REG_RSP], r[REG_RIP]}};

    struct libunwind_stepper *stepper = libunwind_stepper_new();
    struct libunwind_frame frame = {.read = read_own_stack, .stack = (const void *)r[REG_RSP]};
    do {
        struct module module = {.pc = registers.slot[REGISTER_PC]};
        walk.found[walk.found_count++] = (void *)module.pc;
        dl_iterate_phdr(find_module, &module);
        frame.table = module.table;
        frame.bias = module.bias;
        struct unwind_rule rule = unwind_rule_at(module.table, module.pc - module.bias - !frame.exact_pc);
        walk.last = libunwind_step(stepper, &frame, &registers);
        walk.signal_frames += rule.signal_frame;
        walk.expressions += rule.kind == RULE_EXPRESSION;
        frame.exact_pc = rule.signal_frame;
        cfi_table_free(module.table);
    } while (walk.last == STEP_DONE && walk.found_count < MAX_FRAMES);
    libunwind_stepper_free(stepper);
}

__attribute__((noinline)) static void raise_from_realigned_frame(size_t size) {
    _Alignas(64) char aligned[64];
    char *dynamic = alloca(size);
    raise(SIGUSR1);
    __asm__ volatile("" : : "r"(aligned), "r"(dynamic) : "memory");
}

START_TEST(agrees_with_backtrace) {
    volatile size_t size = 100;
    /* The signal is raised synchronously, so its handler may call anything. */
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = walk_stack}, NULL);
    raise_from_realigned_frame(size);
    ck_assert_int_eq(walk.last, STEP_ROOT);
    ck_assert_int_eq(walk.signal_frames, 1);
    ck_assert_int_ge(walk.expressions, 1);
    /* The two walks begin at different calls in the handler. */
    ck_assert_int_ge(walk.expected_count, walk.found_count);
    for (int i = 1; i < walk.found_count; i++)
        ck_assert_ptr_eq(walk.found[walk.found_count - i], walk.expected[walk.expected_count - i]);
}
END_TEST

#endif

int main(void) {
    TCase *tests = tcase_create("libunwind_step");
    tcase_set_timeout(tests, 120);
#if defined(__x86_64__)
    tcase_add_test(tests, agrees_with_backtrace);
#endif

    return run_suite("libunwind_step", tests);
}
