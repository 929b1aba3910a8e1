/* A process finds each stack that the collector has listed, and never takes another for it. */
#include "preload/stack/recognise.h"
#include "symbolizer/unwind/shortcut_list.h"
#include "tests/unit/suite.h"

enum { FRAMES = 12, KINDS = 3, DEPTH = 2 * FRAMES * 8, PC = 0x1234 };

static struct shortcuts table;

/* Each digit of the number picks a return address. The words between them are noise. */
static void make_stack(uint32_t number, GRand *random, uint64_t *stack, uint64_t *checks) {
    for (size_t i = 0; i < FRAMES; i++, number /= KINDS) {
        stack[2 * i] = g_rand_int(random);
        stack[2 * i + 1] = 0x400000 + number % KINDS;
        checks[i] = shortcut_check(2 * i + 1, false, stack[2 * i + 1]);
    }
}

static uint32_t recognise(const uint64_t *stack, uint32_t process, uint64_t unplaced_at) {
    struct registers caller = {.slot[REGISTER_SP] = (uint64_t)stack};
    return stack_recognise(&table, shortcut_root(process, unplaced_at, PC, DEPTH), &caller, DEPTH);
}

/* There are more stacks than the table holds, so it starts afresh several times. */
START_TEST(a_stack_is_itself_or_unknown) {
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    uint64_t stack[2 * FRAMES], checks[FRAMES];
    unsigned wrong = 0, missed = 0, known = 0;
    for (int step = 0; step < 50000; step++) {
        uint32_t number = (uint32_t)g_rand_int_range(random, 1, step % 2 ? 200 : 500000);
        make_stack(number, random, stack, checks);
        uint32_t found = recognise(stack, 1, 0);
        known += found == number;
        wrong += (found && found != number) || recognise(stack, 2, 0) || recognise(stack, 1, 77);
        shortcuts_add(&table, shortcut_root(1, 0, PC, DEPTH), checks, FRAMES, number);
        missed += recognise(stack, 1, 0) != number;
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_gt(known, 15000);
    ck_assert_uint_lt(missed, 15000);
    ck_assert_uint_gt(table.version, 4);
}
END_TEST

START_TEST(a_check_beyond_the_top_is_not_read) {
    uint64_t stack[2 * FRAMES + 1] = {[2 * FRAMES] = 5}, check = shortcut_check(DEPTH / 8, false, 5);
    shortcuts_add(&table, shortcut_root(1, 0, PC, DEPTH), &check, 1, 9);
    ck_assert_uint_eq(recognise(stack, 1, 0), 0);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("shortcuts");
    tcase_add_loop_test(tests, a_stack_is_itself_or_unknown, 0, 2);
    tcase_add_test(tests, a_check_beyond_the_top_is_not_read);
    return run_suite("shortcuts", tests);
}
