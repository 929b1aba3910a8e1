/* Ranges of pages and shared objects, against models that keep each page apart. */
#include "symbolizer/analysis/shared_memory.h"
#include "tests/unit/suite.h"

enum { PAGES = 24, STEPS = 400, SEEDS = 8, OBJECTS = 2, BASE = 1000 };

static struct page_range random_range(GRand *random) {
    uint64_t start = (uint64_t)g_rand_int_range(random, 0, PAGES);
    return (struct page_range){.start = start,
                               .end = (uint64_t)g_rand_int_range(random, (int)start, PAGES + 1)};
}

START_TEST(taking_and_adding_agree_with_a_table_of_pages) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    g_autoptr(GTree) ranges = page_ranges_new();
    uint32_t site_of[PAGES] = {0};
    for (uint32_t step = 1; step <= STEPS; step++) {
        struct page_range range = random_range(random);
        g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(struct page_range));
        page_ranges_take(ranges, range.start, range.end, pieces);
        for (guint i = 0; i < pieces->len; i++) {
            const struct page_range *piece = &g_array_index(pieces, struct page_range, i);
            ck_assert(range.start <= piece->start && piece->start < piece->end && piece->end <= range.end);
            for (uint64_t page = piece->start; page < piece->end; page++) {
                ck_assert_uint_eq(piece->charge.site, site_of[page]);
                site_of[page] = 0;
            }
        }
        range.charge.site = g_rand_boolean(random) ? step : 0;
        if (range.charge.site) page_ranges_add(ranges, range);
        for (uint64_t page = range.start; page < range.end; page++) {
            ck_assert_uint_eq(site_of[page], 0);
            site_of[page] = range.charge.site;
        }
        for (uint64_t page = 0; page < PAGES; page++) {
            const struct page_range *found = page_ranges_find(ranges, page);
            ck_assert_uint_eq(found ? found->charge.site : 0, site_of[page]);
        }
    }
}
END_TEST

START_TEST(a_child_inherits_the_ranges_without_their_charges) {
    g_autoptr(GTree) parent = page_ranges_new();
    page_ranges_add(parent, (struct page_range){.start = 4, .end = 8, .charge.site = 3, .is_writable = true});
    g_autoptr(GTree) child = page_ranges_inherit(parent);

    ck_assert(page_ranges_find(child, 7)->is_writable);
    ck_assert_uint_eq(page_ranges_find(child, 7)->charge.site, NO_SITE);
    ck_assert_uint_eq(page_ranges_find(parent, 7)->charge.site, 3);
}
END_TEST

struct model {
    uint32_t holders[PAGES], site_of[PAGES], step;
};

static void charge_part(struct page_range *part, void *context) {
    struct model *model = context;
    part->charge.site = model->step;
    for (uint64_t page = part->start; page < part->end; page++) {
        ck_assert_uint_eq(model->site_of[page], 0);
        model->site_of[page] = model->step;
    }
}

static void release(GHashTable *objects, struct model *model, struct page_range mapping) {
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct page_range));
    shared_memory_release(objects, &mapping, parts);
    for (uint64_t at = mapping.start; at < mapping.end; at++) model->holders[at + mapping.to_offset]--;
    for (guint i = 0; i < parts->len; i++) {
        const struct page_range *part = &g_array_index(parts, struct page_range, i);
        for (uint64_t at = part->start; at < part->end; at++) {
            ck_assert_uint_eq(model->site_of[at + mapping.to_offset], part->charge.site);
            model->site_of[at + mapping.to_offset] = 0;
        }
    }
}

START_TEST(a_shared_page_is_charged_from_its_first_mapping_to_its_last) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    g_autoptr(GHashTable) objects = shared_memory_new();
    struct model models[OBJECTS] = {0};
    struct page_range mappings[6] = {0};
    for (uint32_t step = 1; step <= STEPS; step++) {
        struct page_range *mapping = &mappings[g_rand_int_range(random, 0, G_N_ELEMENTS(mappings))];
        struct model *model = &models[(size_t)(mapping - mappings) % OBJECTS];
        if (mapping->object) {
            release(objects, model, *mapping);
            mapping->object = 0;
        } else {
            struct page_range pages = random_range(random);
            uint64_t base = (uint64_t)BASE * step;
            /* The objects' numbers differ only in their upper half. */
            *mapping = (struct page_range){.start = base + pages.start,
                                           .end = base + pages.end,
                                           .to_offset = -base,
                                           .object = (uint64_t)(model - models + 1) << 32};
            model->step = step;
            shared_memory_hold(objects, mapping, charge_part, model);
            for (uint64_t page = pages.start; page < pages.end; page++) model->holders[page]++;
        }
        for (int page = 0; page < PAGES; page++)
            ck_assert_int_eq(!model->holders[page], !model->site_of[page]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(mappings); i++)
        if (mappings[i].object) release(objects, &models[i % OBJECTS], mappings[i]);
    ck_assert_uint_eq(g_hash_table_size(objects), 0);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("page_ranges");
    tcase_add_loop_test(tests, taking_and_adding_agree_with_a_table_of_pages, 0, SEEDS);
    tcase_add_test(tests, a_child_inherits_the_ranges_without_their_charges);
    tcase_add_loop_test(tests, a_shared_page_is_charged_from_its_first_mapping_to_its_last, 0, SEEDS);
    return run_suite("page_ranges", tests);
}
