#include <jansson.h>

#include "tests/unit/test_report.h"

static json_t *render_json(void) {
    g_autofree char *text = render("json", METRIC_PEAK);
    assert_safe_for_terminal(text);
    json_t *root = json_loads(text, 0, NULL);
    ck_assert_ptr_nonnull(root);
    return root;
}

static void assert_member(json_t *root, const char *key, const char *expected) {
    g_autofree char *text = json_dumps(json_object_get(root, key), JSON_COMPACT | JSON_ENCODE_ANY);
    ck_assert_pstr_eq(g_strdelimit(text, "\"", '\''), expected);
}

START_TEST(has_the_promised_keys) {
    for (int metric = 0; metric < METRIC_COUNT; metric++) charge(0, metric, (1ULL << 53) + metric);
    result->quality = (struct quality){1, 2, 3, 4, 5, 6};
    result->peak_of[MEMORY_HEAP] = 6;
    result->peak_of[MEMORY_MAPPED] = 7;
    result->sample_bytes = 512;
    add_process(42, "a", 9);
    json_auto_t *root = render_json();
    assert_member(root, "format_version", "1");
    assert_member(root, "estimated", "true");
    assert_member(root, "totals",
                  "{'allocations':9007199254740995,'allocated_bytes':9007199254740994,"
                  "'peak_bytes':9007199254740992,'leaked_bytes':9007199254740993,"
                  "'temporary_allocations':9007199254740996,'resident_bytes':null,'lost_bytes':null}");
    assert_member(root, "peak",
                  "{'heap_bytes':6,'mapped_bytes':7,'v8_heap_bytes':0,'python_arena_bytes':0,'rss_bytes':"
                  "null,'at_ns':null}");
    assert_member(
        root, "quality",
        "{'stacks_complete':1,'stacks_truncated':2,'stacks_with_gaps':6,'frames_named':3,'frames_unnamed':4,"
        "'events_lost':5}");
    assert_member(root, "processes",
                  "[{'pid':42,'command':'a','totals':{'allocations':0,'allocated_bytes':0,'peak_bytes':9,"
                  "'leaked_bytes':0,'temporary_allocations':0,'resident_bytes':null,'lost_bytes':null}}]");
}
END_TEST

START_TEST(lists_sites_with_whole_names) {
    uint32_t script =
        call(0, "load", .file = "a.py", .line = 2, .kind = FRAME_SCRIPT, .language = &python_language);
    charge(call(script, "grow(int)", .module = "b.so"), METRIC_PEAK, 5);
    json_auto_t *root = render_json();
    assert_member(root, "estimated", "false");
    assert_member(root, "top_sites",
                  "[{'value':5,'name':'load','kind':'python','module':null,'file':'a.py','line':2,'estimated'"
                  ":false,'allocator':"
                  "{'value':5,'name':'grow(int)','kind':'native','module':'b.so','file':null,'line':null},"
                  "'callers':[],'user_frame':null,'retained_by':null,'retained_share':null}]");
}
END_TEST

START_TEST(changes_only_invalid_bytes) {
    static const char expected[] = "</script>]]>\"'&;\n\033[2J\xc2\x9b\\xff\xe2\x80\xaeé";
    make_hostile();
    json_auto_t *root = render_json();
    ck_assert_str_eq(json_string_value(json_object_get(root, "command")), expected);
    ck_assert_str_eq(json_string_value(json_array_get(json_object_get(root, "warnings"), 5)), expected);
}
END_TEST

int main(void) {
    const TTest *tests[] = {has_the_promised_keys, lists_sites_with_whole_names, changes_only_invalid_bytes,
                            NULL};
    return run_tests("report_json", tests);
}
