/* The forms of name that Node 20 to 26 and Python 3.12 to 3.15 write, and some that they should not. */
#include <check.h>
#include <glib.h>
#include <stdlib.h>

#include "symbolizer/runtimes/node/jit_name.h"
#include "symbolizer/runtimes/runtimes.h"
#include "tests/unit/suite.h"

struct expected_name {
    enum jit_kind kind;
    const char *function, *file;
    uint32_t line, column;
};

static const struct {
    const char *text;
    struct expected_name expected;
} cases[] = {
    {"JS:~alloc /my dir/app x.js:1:15", {JIT_JS, "alloc", "/my dir/app x.js", 1, 15}},
    {"JS:~get size file:///my%20dir/%C3%A9.mjs?v=1:2:26", {JIT_JS, "get size", "/my dir/é.mjs", 2, 26}},
    {"JS:~f file:///bad%zz:2:3", {JIT_JS, "f", "file:///bad%zz", 2, 3}},
    {"JS:~GET /users /app.js:2:3", {JIT_JS, "GET /users", "/app.js", 2, 3}},
    {"JS:~a\nb c https://host/a.js:2:3", {JIT_JS, "a\nb c", "https://host/a.js", 2, 3}},
    {"JS:^set mode node:internal/fs/utils:5:6", {JIT_JS, "set mode", "node:internal/fs/utils", 5, 6}},
    {"JS:~v rel file.js:1:12", {JIT_JS, "v", "rel file.js", 1, 12}},
    {"JS:~get x [eval]:1:12", {JIT_JS, "get x", "[eval]", 1, 12}},
    {"JS:~get [eval]:1:12", {JIT_JS, "get", "[eval]", 1, 12}},
    {"JS:~ev :1:12", {JIT_JS, "ev", NULL, 1, 12}},
    {"JS:~ /a.js:10:28", {JIT_JS, "(anonymous)", "/a.js", 10, 28}},
    {"JS:o* /a.js:1:1", {JIT_JS, "(top level)", "/a.js", 1, 1}},
    {"JS:~ /a.ts:1:-195", {JIT_JS, "(top level)", "/a.ts", 1, 1}},
    {"JS:~ /a.ts:0:30", {JIT_JS, "(top level)", "/a.ts", 1, 1}},
    {"Eval:~ :1:1", {JIT_JS, "(top level)", NULL, 1, 1}},
    {"Script:~ file:///a.mjs:1:1", {JIT_JS, "(top level)", "/a.mjs", 1, 1}},
    {"JS:~cut /some/pa", {JIT_JS, "cut", "/some/pa", 0, 0}},
    {"JS:", {JIT_JS, "(anonymous)", NULL, 0, 0}},
    {"JS:wasm-function[1]-1-liftoff", {JIT_WASM, "wasm-function[1]", NULL, 0, 0}},
    {"JS:add-12-turbofan", {JIT_WASM, "add", NULL, 0, 0}},
    {"JS:wasm-to-js-<anonymous>-none", {JIT_BUILTIN, "wasm-to-js", NULL, 0, 0}},
    {"RegExp:a b:1:2", {JIT_REGEXP, "RegExp /a b:1:2/", NULL, 0, 0}},
    {"RegExp.> src: 'it's' flags: 'gi'", {JIT_REGEXP, "RegExp /it's/gi", NULL, 0, 0}},
    {"RegExp.< src: 'cut", {JIT_REGEXP, "RegExp /cut/", NULL, 0, 0}},
    {"Builtin:ArrayMap", {JIT_BUILTIN, "Builtin:ArrayMap", NULL, 0, 0}},
    {"BytecodeHandler:Add", {JIT_BUILTIN, "BytecodeHandler:Add", NULL, 0, 0}},
    {"Stub:js-to-wasm:ii:i", {JIT_BUILTIN, "Stub:js-to-wasm:ii:i", NULL, 0, 0}},
    {"void Main.run(int)", {JIT_OTHER, "void Main.run(int)", NULL, 0, 0}},
    {"", {JIT_OTHER, "(anonymous)", NULL, 0, 0}},
};

static const char *const tiers[] = {"", "~", "^", "*", "+", "+'", "*'", "o+", "o*", "o*'"};

static void check_name(const char *text, const struct expected_name *expected) {
    struct jit_name name;
    jit_name_init(&name, text);
    ck_assert_str_eq(name.function, expected->function);
    ck_assert_pstr_eq(name.file, expected->file);
    ck_assert_int_eq(name.kind, expected->kind);
    ck_assert_uint_eq(name.line, expected->line);
    ck_assert_uint_eq(name.column, expected->column);
    jit_name_deinit(&name);
}

START_TEST(names_come_apart) { check_name(cases[_i].text, &cases[_i].expected); }
END_TEST

START_TEST(tiers_get_one_name) {
    g_autofree char *text = g_strdup_printf("JS:%sopen /a.js:3:4", tiers[_i]);
    check_name(text, &(struct expected_name){JIT_JS, "open", "/a.js", 3, 4});
}
END_TEST

static const char *const python_cases[][3] = {
    {"py::A.f.<locals>.g:/my dir/s:x.py", "A.f.<locals>.g", "/my dir/s:x.py"},
    {"py::<module>:<frozen os>", "<module>", "<frozen os>"},
    {"py::", "(anonymous)", NULL},
};

START_TEST(python_names_come_apart) {
    struct generated_frame frame;
    const struct runtime *runtime = runtimes_name_generated(
        &(struct runtime_naming){0}, &(struct jit_symbol){.name = python_cases[_i][0]}, &frame);
    ck_assert_str_eq(runtime->language->id, "python");
    ck_assert_str_eq(frame.function, python_cases[_i][1]);
    ck_assert_pstr_eq(frame.file, python_cases[_i][2]);
    g_free(frame.function);
    g_free(frame.file);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("jit_name");
    tcase_add_loop_test(tests, names_come_apart, 0, G_N_ELEMENTS(cases));
    tcase_add_loop_test(tests, python_names_come_apart, 0, G_N_ELEMENTS(python_cases));
    tcase_add_loop_test(tests, tiers_get_one_name, 0, G_N_ELEMENTS(tiers));

    return run_suite("jit_name", tests);
}
