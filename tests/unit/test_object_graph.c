#include <glib.h>

#include "preload/record/object_graph.h"
#include "tests/unit/suite.h"

START_TEST(a_word_map_agrees_with_a_hash_table) {
    g_autoptr(GRand) random = g_rand_new_with_seed(19);
    g_autoptr(GHashTable) expected = g_hash_table_new(NULL, NULL);
    struct budget budget = {1 << 24, false};
    struct word_map map = {.slots = {.budget = &budget}};
    for (guint value = 1; value < 30000; value++) {
        guint key = (guint)g_rand_int_range(random, 1, 20000) * 16;
        ck_assert_uint_eq(word_map_get(&map, key),
                          GPOINTER_TO_UINT(g_hash_table_lookup(expected, GUINT_TO_POINTER(key))));
        *word_map_place(&map, key) = value;
        g_hash_table_insert(expected, GUINT_TO_POINTER(key), GUINT_TO_POINTER(value));
    }
    guint count = 0;
    for (const struct word_pair *pair = NULL; (pair = word_map_next(&map, pair));) count++;
    ck_assert_uint_eq(count, g_hash_table_size(expected));
    word_map_deinit(&map);
    ck_assert_uint_eq(budget.bytes_left, 1 << 24);
}
END_TEST

START_TEST(a_link_has_no_labels_and_goes_before_its_turn) {
    struct object_graph graph;
    graph_init(&graph, 1 << 24);
    uint32_t next = graph_label(&graph, "next"), link = graph_label(&graph, "Li", "nk");
    ck_assert_uint_eq(graph_label(&graph, "Link"), link);
    graph_add(&graph, (struct graph_node){.edge = graph_label(&graph, "head"), .type = link});
    graph_add(&graph, (struct graph_node){.edge = graph_label(&graph, "other")});
    ck_assert_uint_eq(graph_next(&graph), 1);
    for (uint32_t parent = 1, number = 3; number < 6; parent = number++) {
        ck_assert_uint_eq(
            graph_add(&graph, (struct graph_node){.parent = parent, .edge = next, .type = link}), number);
        ck_assert_uint_eq(graph_next(&graph), number);
    }
    ck_assert_uint_eq(graph_next(&graph), 2);
    graph_settle(&graph);
    ck_assert(graph_at(&graph, 1)->type == link && !graph_at(&graph, 5)->edge && !graph_at(&graph, 5)->type);
    graph_deinit(&graph);
}
END_TEST

START_TEST(a_hidden_label_leaves_nothing_behind) {
    struct object_graph graph;
    graph_init(&graph, 1 << 24);
    uint32_t label = graph_own_label(&graph, "a long secret"), short_one = graph_own_label(&graph, "x");
    graph_hide_label(&graph, label);
    graph_hide_label(&graph, short_one);
    ck_assert_str_eq((char *)graph.labels.data + label, HIDDEN_KEY);
    ck_assert_str_eq((char *)graph.labels.data + short_one, HIDDEN_KEY);
    ck_assert_ptr_null(memmem(graph.labels.data, graph.labels.size, "secret", strlen("secret")));
    graph_deinit(&graph);
}
END_TEST

START_TEST(the_search_ends_when_the_room_does) {
    struct object_graph graph;
    graph_init(&graph, 1 << 20);
    uint64_t address = 16;
    while (graph_visit(&graph, (void *)address) &&
           graph_add(&graph, (struct graph_node){.address = address})) {
        ck_assert(!graph_visit(&graph, (void *)address));
        address += 16;
    }
    ck_assert(graph.budget.is_spent && !graph_next(&graph));
    ck_assert_uint_gt(graph_size(&graph), (1 << 19) / sizeof(struct graph_node));
    graph_deinit(&graph);
    ck_assert_uint_eq(graph.budget.bytes_left, 1 << 20);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("object graph");
    tcase_add_test(tests, a_word_map_agrees_with_a_hash_table);
    tcase_add_test(tests, a_link_has_no_labels_and_goes_before_its_turn);
    tcase_add_test(tests, a_hidden_label_leaves_nothing_behind);
    tcase_add_test(tests, the_search_ends_when_the_room_does);
    return run_suite("object graph", tests);
}
