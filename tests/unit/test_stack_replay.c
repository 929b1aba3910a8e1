/* Every comparer writes the same entries, and replaying them gives what a full copy of the stack holds. */
#include <check.h>
#include <stdlib.h>

#include "preload/stack/shadow.h"
#include "symbolizer/unwind/stack_image.h"
#include "tests/unit/suite.h"

enum { STACK_WORDS = 40 * 1024, STEPS = 400, CODE = 0x7000000, CODE_BYTES = 1 << 20, RECORD_BYTES = 4000 };

static _Alignas(STACK_BLOCK_BYTES) uint64_t stack[STACK_WORDS];
#define TOP ((uint64_t)(stack + STACK_WORDS))

struct recording {
    struct entry_sink sink;
    GByteArray *records;
    uint8_t entries[RECORD_BYTES];
};

static uint8_t *end_record(struct entry_sink *sink, uint8_t *at) {
    struct recording *recording = (struct recording *)sink;
    g_byte_array_append(recording->records, recording->entries,
                        (guint)(stack_entry_write(at, ENTRIES_END) - recording->entries));
    return recording->entries;
}

static uint64_t random_word(GRand *random) {
    uint64_t number = g_rand_int(random);
    const uint64_t kinds[] = {0,
                              number % 100,
                              CODE + number % CODE_BYTES,
                              CODE + CODE_BYTES + number % 64,
                              (uint64_t)&stack[number % STACK_WORDS],
                              number << 32 | (CODE + 8),
                              TOP,
                              TOP + 8};
    return kinds[g_rand_int_range(random, 0, G_N_ELEMENTS(kinds))];
}

/* Mostly near the stack pointer, sometimes one word or one bit far above it, and sometimes below it. */
static size_t change_stack(GRand *random, size_t sp) {
    if (g_rand_int_range(random, 0, 20) == 0) sp = (size_t)g_rand_int_range(random, 0, STACK_WORDS);
    int moved = (int)sp + g_rand_int_range(random, -200, 200);
    sp = (size_t)CLAMP(moved, 0, STACK_WORDS - 1);
    for (int n = g_rand_int_range(random, 0, 300); n > 0; n--) {
        size_t index = sp + (size_t)g_rand_int_range(random, -100, 300);
        if (index < STACK_WORDS) stack[index] = random_word(random);
    }
    stack[g_rand_int_range(random, 0, STACK_WORDS)] = random_word(random);
    stack[g_rand_int_range(random, 0, STACK_WORDS)] ^= UINT64_C(1) << g_rand_int_range(random, 0, 64);
    return sp;
}

static void assert_equals_stack(const struct stack_image *image, size_t sp) {
    for (size_t i = sp; i < STACK_WORDS; i++) {
        uint64_t word = stack[i], replayed = 1;
        uint64_t code = arch_plain_address(word);
        uint64_t useful = code - CODE < CODE_BYTES                    ? code
                          : word > (uint64_t)&stack[i] && word <= TOP ? word
                                                                      : 0;
        if (!stack_image_word(image, (uint64_t)&stack[i], &replayed) || replayed != useful)
            ck_abort_msg("word %zu is %#lx, and was replayed as %#lx", i, word, replayed);
    }
}

static GByteArray *record_and_check(const struct stack_comparer *comparer, guint32 seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (size_t i = 0; i < STACK_WORDS; i++) stack[i] = seed % 2 ? random_word(random) : 0;
    struct shadow shadow = {.comparer = comparer};
    ck_assert(shadow_reserve(&shadow, sizeof stack));
    struct recording recording = {{recording.entries + RECORD_BYTES, end_record}, g_byte_array_new(), {0}};
    struct stack_image image;
    stack_image_init(&image, 0);

    size_t sp = STACK_WORDS - 1;
    for (int step = 0; step < STEPS; step++) {
        sp = change_stack(random, sp);
        guint start = recording.records->len;
        uint8_t *at = recording.entries;
        if (step % 100 == 0) {
            shadow_forget(&shadow);
            stack_image_reset(&image);
            at = put_control(at, CONTROL_TOP, TOP);
        }
        at = put_control(at, REGISTER_SP, (uint64_t)&stack[sp] - image.recorded.slot[REGISTER_SP]);
        end_record(&recording.sink,
                   shadow_diff(&shadow, (uint64_t)&stack[sp], TOP, TOP, at, &recording.sink));

        struct cursor cursor = cursor_over(recording.records->data + start, recording.records->len - start);
        while (cursor_left(&cursor)) stack_image_read_entries(&image, &cursor);
        ck_assert(!cursor.failed);
        assert_equals_stack(&image, sp);
        stack_image_settle(&image);
    }
    stack_image_deinit(&image);
    return recording.records;
}

START_TEST(all_comparers_agree_and_replay_to_the_full_stack) {
    code_map_add(CODE, CODE_BYTES);
    g_autoptr(GByteArray) first = NULL;
    for (const struct stack_comparer *comparer = arch_comparers; comparer->name; comparer++) {
        if (!comparer->usable()) continue;
        g_autoptr(GByteArray) records = record_and_check(comparer, (guint32)_i);
        if (!first) first = g_byte_array_ref(records);
        ck_assert_msg(records->len == first->len && !memcmp(records->data, first->data, first->len),
                      "%s differs", comparer->name);
    }
    ck_assert(first && first->len > STEPS * 100);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("stack_replay");
    tcase_add_loop_test(tests, all_comparers_agree_and_replay_to_the_full_stack, 0, 6);
    return run_suite("stack_replay", tests);
}
