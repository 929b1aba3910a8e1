/* Source maps: what is kept of their text, how they decode, and the names that they give. */
#include <glib.h>

#include "common/runtimes/node/source_map_text.h"
#include "symbolizer/runtimes/node/original_function.h"
#include "tests/unit/suite.h"

/* The cases write JSON with single quotes. */
static char *with_double_quotes(const char *text) { return g_strdelimit(g_strdup(text), "'", '"'); }

static const char *const urls[][2] = {
    {"data:application/json;base64,e30=", "{}"},
    {"data:application/json;charset=utf-8;base64,e30", "{}"},
    {"data:;base64,fn5%2B", "~~~"},
    {"data:application/json,%7B%22a%22:1,%7d%", "{\"a\":1,}%"},
    {"data:;base64,e3!0", ""},
    {"data:no-comma", ""},
};

START_TEST(data_urls_decode) {
    g_autofree char *url = g_strdup(urls[_i][0]);
    url[data_url_decode(url, strlen(url))] = '\0';
    ck_assert_str_eq(url, urls[_i][1]);
}
END_TEST

static const char *const texts[][2] = {
    {"{ 'sources' : ['a b'],\r\n 'sourcesContent': ['secret \\' \\\\', null], 'mappings': 'A' }",
     "{'sources':['a b'],'':['',null],'mappings':'A'}"},
    {")]}\n{'sections':[{'offset':{'line':1,'column':2},'map':{'names':['n']},'url':'secret'}]}",
     "{'sections':[{'offset':{'line':1,'column':2},'map':{'names':['n']},'':''}]}"},
    {"{'x':[{'names':[]},'secret'],'map':'secret','secret':true}", "{'':[{'names':[]},''],'map':'','':true}"},
    {"{'sources':['data:text/javascript,secret']}", "{'sources':['']}"},
    {"{'names':['\\ud83d\\ude00','\\uD83D','\\udc00x','\\\\ud83d']}",
     "{'names':['\\ud83d\\ude00','\\ufffd','\\ufffdx','\\\\ud83d']}"},
    {"{'names':['two\nlines']}", ""},
    {"{'names':['unended", ""},
    {"function secret() { return secret; }", ""},
    {"no object", ""},
};

START_TEST(only_what_naming_needs_is_kept) {
    g_autofree char *text = with_double_quotes(texts[_i][0]), *expected = with_double_quotes(texts[_i][1]);
    text[source_map_strip(text, strlen(text))] = '\0';
    ck_assert_str_eq(text, expected);
}
END_TEST

static struct source_map *read_map(const char *text) {
    g_autofree char *quoted = with_double_quotes(text);
    json_auto_t *json = json_loads(quoted, SOURCE_MAP_JSON_FLAGS, NULL);
    ck_assert_ptr_nonnull(json);
    return source_map_new(json, "/app/dist");
}

static void assert_place(const struct source_map *map, uint32_t line, uint32_t column, const char *expected) {
    struct original_place place = {0};
    source_map_find(map, line, column, &place);
    g_autofree char *found = place.source ? g_strdup_printf("%s:%u:%u %s", place.source, place.line,
                                                            place.column, place.name ? place.name : "-")
                                          : NULL;
    ck_assert_pstr_eq(found, expected);
}

START_TEST(sections_have_their_own_sources_names_and_offsets) {
    struct source_map *map = read_map(
        "{'sections':["
        "{'offset':{'line':0,'column':4},'map':{'sources':['../"
        "a%20b.ts'],'names':['a'],'mappings':'AAAAA,gBACA'}},"
        "{'offset':{'line':0,'column':20},'map':{'sources':['file:///"
        "c.ts'],'names':['c'],'mappings':'EAEEA;CACA'}}]}");
    ck_assert(!source_map_is_damaged(map));
    assert_place(map, 0, 3, NULL);
    assert_place(map, 0, 19, "/app/a b.ts:0:0 a");
    assert_place(map, 0, 21, NULL);
    assert_place(map, 0, 22, "/c.ts:2:2 c");
    assert_place(map, 1, 0, NULL);
    assert_place(map, 1, 1, "/c.ts:3:2 -");
    source_map_free(map);
}
END_TEST

static const char *const damaged_mappings[] = {"AAAA,E!", "AAAA,ECAA", "AAAA,EADA",
                                               "AAAA,EA", "AAAA,Eg",   "AAAA,EAggggggQA"};

START_TEST(a_damaged_mapping_leads_nowhere) {
    g_autofree char *text = g_strdup_printf("{'sources':['/a.ts'],'mappings':'%s'}", damaged_mappings[_i]);
    struct source_map *map = read_map(text);
    ck_assert(source_map_is_damaged(map));
    assert_place(map, 0, 0, "/a.ts:0:0 -");
    assert_place(map, 0, 9, NULL);
    source_map_free(map);
}
END_TEST

/* The text is `;x.run=function(` or the like: a name at column 1, and a token without one at column 3. */
static const char *const functions[][2] = {
    {"JS:~x /a.js:1:3", "cache"},
    {"JS:~run /a.js:1:16", "run"},
    {"JS:~x.run /a.js:1:16", "x.run"},
    {"JS:~ /a.js:1:13", "(anonymous)"},
};

START_TEST(a_function_takes_only_its_own_name) {
    struct source_map *map = read_map("{'sources':['/a.ts'],'names':['cache'],'mappings':'CAEAA,EAAA'}");
    struct jit_name name;
    jit_name_init(&name, functions[_i][0]);
    ck_assert(original_function(map, NULL, &name));
    ck_assert_str_eq(name.function, functions[_i][1]);
    ck_assert_str_eq(name.file, "/a.ts");
    ck_assert_uint_eq(name.line, 3);
    jit_name_deinit(&name);
    source_map_free(map);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("source_map");
    tcase_add_loop_test(tests, data_urls_decode, 0, G_N_ELEMENTS(urls));
    tcase_add_loop_test(tests, only_what_naming_needs_is_kept, 0, G_N_ELEMENTS(texts));
    tcase_add_test(tests, sections_have_their_own_sources_names_and_offsets);
    tcase_add_loop_test(tests, a_damaged_mapping_leads_nowhere, 0, G_N_ELEMENTS(damaged_mappings));
    tcase_add_loop_test(tests, a_function_takes_only_its_own_name, 0, G_N_ELEMENTS(functions));
    return run_suite("source_map", tests);
}
