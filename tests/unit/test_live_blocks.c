/* The table of live blocks agrees with a plain one, for addresses that are dense, scattered or unaligned, and
 * for any size. */
#include "symbolizer/analysis/live_blocks.h"
#include "tests/unit/suite.h"

enum { STEPS = 100000, ADDRESSES = 20000 };

static const uint64_t strides[] = {1, 8, 16, 48, 4096, UINT64_C(1) << 40};

START_TEST(agrees_with_an_array) {
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autofree struct live_block *plain = g_new0(struct live_block, ADDRESSES);
    struct live_blocks blocks = {0};
    size_t count = 0, wrong = 0;
    for (uint32_t step = 0; step < STEPS; step++) {
        uint64_t index = (uint64_t)g_rand_int_range(random, 1, ADDRESSES), address = index * strides[_i];
        struct live_block old = {0}, new = {address,
                                            (uint64_t)g_rand_int(random) << g_rand_int_range(random, 0, 3),
                                            {step, 1, 2}};
        if (g_rand_int_range(random, 0, STEPS) < (int)step / 2) {
            live_blocks_take(&blocks, address, &old);
            new.address = 0;
        } else {
            *live_blocks_place(&blocks, address, new.size, &old) = new.charge;
        }
        wrong +=
            old.address != plain[index].address ||
            (old.address && (old.size != plain[index].size || old.charge.site != plain[index].charge.site));
        count += !!new.address - !!old.address;
        plain[index] = new;
    }
    ck_assert_uint_eq(blocks.count, count);
    g_auto(BlockWalk) walk = block_walk_begin(&blocks);
    for (struct live_block block; block_walk_next(&walk, &block); count--)
        wrong += block.size != plain[block.address / strides[_i]].size;
    for (uint64_t length = 1; length < ADDRESSES / 2; length *= 3) {
        g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        live_blocks_list(&blocks, length * strides[_i], length * strides[_i], listed);
        guint expected = 0;
        for (uint64_t i = length; i < 2 * length; i++) expected += !!plain[i].address;
        ck_assert_uint_eq(listed->len, expected);
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_eq(count, 0);
    live_blocks_deinit(&blocks);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("live_blocks");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, agrees_with_an_array, 0, G_N_ELEMENTS(strides));
    return run_suite("live_blocks", tests);
}
