/* The changes between two lists of resident pages, and the choice of a sample. */
#include "symbolizer/analysis/page_samples.h"
#include "tests/unit/suite.h"

enum { PAGE_BITS = 12, PAGES = 300, PIECE_BYTES = 64, BASE = 1 << 20 };

static GStringChunk *pieces;

static GArray *random_runs(GRand *random, uint32_t kinds[PAGES]) {
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct page_run));
    for (int changes = g_rand_int_range(random, 0, 40); changes; changes--) {
        int first = g_rand_int_range(random, 0, PAGES), count = g_rand_int_range(random, 1, 20);
        uint32_t kind = (uint32_t)g_rand_int_range(random, 0, CLASS_COUNT);
        for (int page = first; page < MIN(first + count, PAGES); page++)
            kinds[page] = kind == CLASS_FILE ? 1000 << CLASS_BITS | kind : kind;
    }
    for (uint64_t page = 0; page < PAGES; page++)
        if (kinds[page])
            page_runs_add(runs, (struct page_run){(BASE + page) << PAGE_BITS, (BASE + page + 1) << PAGE_BITS,
                                                  kinds[page]});
    return runs;
}

struct recording {
    struct profile_process process;
    uint64_t ticks;
};

static void take_piece(const uint8_t *piece, size_t size, void *context) {
    struct recording *recording = context;
    ck_assert_uint_le(size, PIECE_BYTES);
    struct page_changes changes = {
        recording->ticks,
        0,
        PAGE_BITS,
        {g_string_chunk_insert_len(pieces, (const char *)piece, (gssize)size), size}};
    g_array_append_val(recording->process.page_changes, changes);
}

START_TEST(the_changes_replay_to_each_sample) {
    pieces = g_string_chunk_new(1024);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    struct recording recording = {.process.page_changes =
                                      g_array_new(FALSE, FALSE, sizeof(struct page_changes))};
    uint32_t kinds[PAGES] = {CLASS_STACK};
    GArray *before = g_array_new(FALSE, FALSE, sizeof(struct page_run));
    for (recording.ticks = 1; recording.ticks < 30; recording.ticks++) {
        GArray *after = random_runs(random, kinds);
        page_runs_write_changes(before, after, PAGE_BITS, PIECE_BYTES, take_piece, &recording);
        struct resident_pages pages;
        resident_pages_init(&pages, &recording.process, recording.ticks);
        ck_assert_uint_eq(pages.count << PAGE_BITS, page_runs_bytes(after));
        for (uint64_t page = 0; page < PAGES; page++) {
            uint64_t address = (BASE + page) << PAGE_BITS;
            ck_assert_uint_eq(resident_pages_within(&pages, address + 1, 10), kinds[page] ? 10 : 0);
            if (kinds[page]) ck_assert_uint_eq(resident_pages_from(&pages, address)->run.kind, kinds[page]);
        }
        resident_pages_deinit(&pages);
        g_array_unref(before);
        before = after;
    }
    g_array_unref(before);
    g_array_unref(recording.process.page_changes);
    g_string_chunk_free(pieces);
}
END_TEST

/* Ticks are nanoseconds. */
static uint64_t choose(GPtrArray *processes, const struct sample_choice *choice) {
    struct profile profile = {.processes = processes};
    timebase_init(&profile.timebase, (struct clock_point){1, 1}, false,
                  g_array_new(FALSE, FALSE, sizeof(struct clock_point)));
    uint64_t chosen = page_samples_choose(&profile, choice);
    timebase_deinit(&profile.timebase);
    return chosen;
}

/* One process grows and shrinks. Another is large, but ends at 25. At 40 and 60 the pages are still as
 * before. */
static const struct {
    uint64_t instant, from, to, chosen;
} choices[] = {
    {0, 0, 99, 20},  {0, 26, 99, 30}, {0, 70, 99, 0},  {5, 0, 99, 0},
    {15, 0, 99, 10}, {35, 0, 99, 35}, {45, 0, 99, 40}, {90, 0, 99, 90},
};

START_TEST(the_sample_that_fits_is_chosen) {
    const struct page_changes of_first[] = {{10, 100, 0, {"x", 1}},
                                            {30, 300, 0, {"x", 1}},
                                            {40, 300, 0, {"", 0}},
                                            {50, 200, 0, {"x", 1}},
                                            {60, 200, 0, {"", 0}}},
                              of_second[] = {{20, 250, 0, {"x", 1}}};
    g_autoptr(GArray) first =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *of_first), of_first, G_N_ELEMENTS(of_first));
    g_autoptr(GArray) second =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *of_second), of_second, 1);
    g_autoptr(GArray) windows = g_array_new(FALSE, FALSE, sizeof(struct window));
    g_array_append_vals(windows, (&(struct window){choices[_i].from, choices[_i].to}), 1);
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    g_ptr_array_add(processes, &(struct profile_process){.page_changes = first});
    g_ptr_array_add(processes,
                    &(struct profile_process){.page_changes = second, .end = END_EXIT, .ended_at = 25});
    struct sample_choice choice = {(const bool[]){true, true}, windows, 0, choices[_i].instant != 0,
                                   choices[_i].instant};
    ck_assert_uint_eq(choose(processes, &choice), choices[_i].chosen);
}
END_TEST

enum { MS = 1000000, HIGHEST = 10 };

/* In ms. The pages are highest at 10, and were last seen unchanged at `still`. A 0 stands for never. */
static const struct {
    uint64_t still, shrunk, exit, window_end, chosen;
} rests[] = {
    {0, 0, 510, 999, 260},       {210, 220, 510, 999, 110},   {410, 420, 210, 999, 110},
    {410, 420, 510, 310, 160},   {60, 70, 510, 999, HIGHEST}, {0, 400, 510, 999, HIGHEST},
    {410, 420, 5, 999, HIGHEST}, {0, 0, 0, 999, HIGHEST},
};

START_TEST(a_rest_at_the_height_is_shown_in_its_middle) {
    const struct page_changes all[] = {{(uint64_t)HIGHEST * MS, 300, 0, {"x", 1}},
                                       {rests[_i].still * MS, 300, 0, {"", 0}},
                                       {rests[_i].shrunk * MS, 200, 0, {"x", 1}}};
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof *all),
                      windows = g_array_new(FALSE, FALSE, sizeof(struct window));
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].ticks) g_array_append_vals(changes, &all[i], 1);
    g_array_append_vals(windows, (&(struct window){0, rests[_i].window_end * MS}), 1);
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    g_ptr_array_add(processes,
                    &(struct profile_process){.page_changes = changes, .exit_began_at = rests[_i].exit * MS});
    struct sample_choice choice = {.takes = &(bool){true}, .windows = windows};
    ck_assert_uint_eq(choose(processes, &choice), rests[_i].chosen * MS);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("page runs");
    tcase_add_loop_test(tests, the_changes_replay_to_each_sample, 0, 5);
    tcase_add_loop_test(tests, the_sample_that_fits_is_chosen, 0, G_N_ELEMENTS(choices));
    tcase_add_loop_test(tests, a_rest_at_the_height_is_shown_in_its_middle, 0, G_N_ELEMENTS(rests));
    return run_suite("page runs", tests);
}
