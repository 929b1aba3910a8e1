/* The scripts that the preload records, and how they are held against their files. */
#include "symbolizer/runtimes/node/script_text.h"
#include "tests/unit/suite.h"

#define LINK "//# sourceMappingURL="

static const char *const links[][2] = {
    {"f();" LINK "a b.map \r\n", "a b.map"},
    {LINK "old.map\n" LINK "new.map", "new.map"},
    {"f();\n  /*@ sourceMappingURL=a.map */ /* licence */\n// end */\n", "a.map"},
    {LINK "a.map\nf();", NULL},
    {LINK "a.map\nf(); // end", NULL},
    {LINK "a.map\nf(); /* end */", NULL},
    {"out += '" LINK "' + name;", NULL},
    {"// sourceMappingURL=a.map", NULL},
    {"unopened */", NULL},
    {"", NULL},
};

START_TEST(a_link_counts_if_only_comments_follow) {
    g_autofree char *link = script_text_link(links[_i][0], strlen(links[_i][0]));
    ck_assert_pstr_eq(link, links[_i][1]);
}
END_TEST

/* As V8 would describe ASCII text. */
static enum script_fit fit(const char *file, const char *compiled, uint32_t first_line) {
    struct script script = {.length = (uint32_t)strlen(compiled)};
    for (unsigned i = 0; i < SCRIPT_SAMPLES; i++) {
        script.lines[i] = first_line;
        for (uint32_t at = 0; at < script_sample_offset(script.length, i); at++)
            script.lines[i] += compiled[at] == '\n';
    }
    return script_text_fit(file, strlen(file), &script);
}

START_TEST(changes_to_a_text_are_told_apart) {
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int lines = g_rand_int_range(random, 20, 2000); lines; lines--)
        g_string_append_printf(text, "%*s\n", g_rand_int_range(random, 1, 100), ";");
    const char *file = text->str;
    g_autofree char *marked = g_strconcat("\xef\xbb\xbf", file, NULL),
                    *wrapped = g_strconcat("(function(){", file, "\n})", NULL);
    g_autofree char *moved = g_strconcat("'use strict';\n", file, NULL),
                    *joined = g_strdelimit(g_strdup(file), "\n", ' ');
    ck_assert_int_eq(fit(file, file, 0), FIT_SAME_TEXT);
    ck_assert_int_eq(fit(marked, file, 0), FIT_SAME_TEXT);
    ck_assert_int_eq(fit(file, wrapped, 0), FIT_WRAPPED);
    ck_assert_int_eq(fit(file, strchr(file, '\n') + 1, 1), FIT_WRAPPED);
    ck_assert_int_eq(fit(file, strchr(file, '\n') + 1, 0), FIT_OTHER_TEXT);
    ck_assert_int_eq(fit(file, moved, 0), FIT_OTHER_TEXT);
    ck_assert_int_eq(fit(file, joined, 0), FIT_OTHER_TEXT);
    g_autoptr(GString) longer = g_string_new(file);
    g_string_replace(longer, ";", "count();", 0);
    ck_assert_int_eq(fit(file, longer->str, 0), FIT_SAME_LINES);
}
END_TEST

START_TEST(class_names_are_placed_in_utf16) {
    const char *text = "'\xf0\x9f\x98\x80';class a{}\nvar b=class extends a{},subclass=1;new class{}";
    json_auto_t *found = script_text_classes(text, strlen(text));
    json_auto_t *expected = json_pack("[[i,i,I],[i,i,I]]", 0, 11, (json_int_t)class_name_hash("a", 1), 1, 4,
                                      (json_int_t)class_name_hash("b", 1));
    ck_assert(json_equal(found, expected));
}
END_TEST

static void add_piece(struct scripts *scripts, uint64_t serial, const char *piece, size_t whole_size) {
    scripts_add_metadata(scripts, &(struct metadata){.kind = METADATA_SCRIPT,
                                                     .text = metadata_string(piece),
                                                     .script = {serial, whole_size}});
}

START_TEST(only_whole_records_count) {
    const char *head = "lines 9 0 1\nlater key\nlink a.map\n", *tail = "code Eval:~ file:///a%20b.js?v=1:1:1";
    size_t size = strlen(head) + strlen(tail);
    struct scripts *scripts = scripts_new();
    add_piece(scripts, 1, head, size);
    add_piece(scripts, 2, "lines 9\ncode Eval:~ /torn.js:1:1", 100);
    add_piece(scripts, 1, tail, size);
    add_piece(scripts, 3, head, size);
    add_piece(scripts, 3, tail, size);
    ck_assert_uint_eq(scripts_all(scripts)->len, 1);
    const struct script *script = scripts_of_file(scripts, "/a b.js")->pdata[0];
    ck_assert_str_eq(script->link, "a.map");
    ck_assert(script->length == 9 && script->lines[1] == 1);
    scripts_free(scripts);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("scripts");
    tcase_add_loop_test(tests, a_link_counts_if_only_comments_follow, 0, G_N_ELEMENTS(links));
    tcase_add_loop_test(tests, changes_to_a_text_are_told_apart, 0, 50);
    tcase_add_test(tests, class_names_are_placed_in_utf16);
    tcase_add_test(tests, only_whole_records_count);
    return run_suite("scripts", tests);
}
