/* The pointers of a process, against a plain list of them. */
#include <stdbool.h>

#include "base/areas.h"
#include "base/pointers.h"
#include "tests/unit/suite.h"

enum { BASE = 1 << 20, GROUPS = 40, WORDS = GROUPS * 64 };

START_TEST(each_word_and_each_range_is_as_it_was_added) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    static uint64_t memory[WORDS];
    struct pointers pointers;
    pointers_init(&pointers);
    for (size_t group = 0; group < GROUPS; group++) {
        int density = g_rand_int_range(random, -2, 5);
        uint64_t mask = 0, values[64], *next = values;
        for (size_t bit = 0; bit < 64; bit++) {
            bool is_pointer = g_rand_int_range(random, 0, 4) < density;
            memory[group * 64 + bit] = is_pointer ? *next++ = g_rand_int(random) + UINT64_C(1) : 0;
            mask |= (uint64_t)is_pointer << bit;
        }
        if (density >= 0) pointers_add(&pointers, BASE + group * POINTER_GROUP_BYTES, mask, values);
    }
    uint32_t count = 0;
    ck_assert_uint_eq(pointers_below(&pointers, 0), 0);
    for (uint64_t word = 0, address = BASE; word < WORDS; word++, address += 8) {
        ck_assert_uint_eq(pointers_below(&pointers, address), count);
        ck_assert_uint_eq(pointers_word(&pointers, address), memory[word]);
        ck_assert_uint_eq(pointers_word(&pointers, address + 4), 0);
        if (memory[word]) ck_assert_uint_eq(pointers_address(&pointers, count++), address);
    }
    ck_assert_uint_eq(pointers_below(&pointers, UINT64_MAX), count);
    pointers_deinit(&pointers);
}
END_TEST

START_TEST(an_area_is_found_by_any_of_its_addresses) {
    char maps[] =
        "1000-3000 r-xp 00002000 08:01 12   /a b\n"
        "4000000-4021000 rw-p 00000000 00:00 0 \n"
        "4021000-8000000 ---p 00000000 00:00 0 \n"
        "9000000-9001000 ---p 00000000 00:00 0 \n"
        "9001000-9800000 rw-p 00000000 00:00 0 \n";
    g_autoptr(GArray) areas = areas_parse(maps);
    ck_assert(!areas_find(areas, 0) && !areas_find(areas, 0xfff) && !areas_find(areas, 0x3000));
    ck_assert(!areas_find(areas, 0x9800000));
    ck_assert_str_eq(areas_find(areas, 0x2fff)->name, "/a b");
    const struct area *arena = areas_find(areas, 0x4000000), *stack = areas_find(areas, 0x97fffff);
    ck_assert(area_is_arena(arena) && !area_is_above_guard(arena));
    ck_assert(area_is_above_guard(stack) && !area_is_arena(stack));
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("pointers");
    tcase_add_loop_test(tests, each_word_and_each_range_is_as_it_was_added, 0, 10);
    tcase_add_test(tests, an_area_is_found_by_any_of_its_addresses);
    return run_suite("pointers", tests);
}
