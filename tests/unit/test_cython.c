#include <check.h>
#include <glib.h>
#include <stdlib.h>

#include "symbolizer/runtimes/runtimes.h"
#include "symbolizer/symbols/demangle.h"
#include "tests/unit/suite.h"

static const struct {
    const char *symbol, *expected;
} cases[] = {
    {"__pyx_pw_6pandas_5_libs_4join_1inner_join", "pandas._libs.join.inner_join"},
    {"__pyx_pf_6pandas_5_libs_4join_inner_join.isra.0", "pandas._libs.join.inner_join"},
    {"__pyx_f_5numpy_6random_6mtrand_11RandomState__shuffle_raw",
     "numpy.random.mtrand.RandomState._shuffle_raw"},
    {"__pyx_gb_1m_14group_quantile_8generator2", "m.group_quantile.generator2"},
    {"__pyx_pymod_exec_hashtable", "hashtable.<module>"},
    {"_ZL18__pyx_pw_1m_1parseP7_objectS0_", "m.parse"},
    /* Counters that look like lengths. */
    {"__pyx_pw_1m_5Table_3get_item", "m.Table.get_item"},
    {"__pyx_pf_1m_5Table_4take_all", "m.Table.take_all"},
    {"__pyx_pw_1m_5Table_5__len__", "m.Table.__len__"},
    {"__pyx_pf_1m_5Table_6__init__", "m.Table.__init__"},
    {"__pyx_pf_1m_5Table___init__", "m.Table.__init__"},
    {"__pyx_pf_1m_5Table_7replace_validate", "m.Table.replace.validate"},
    /* Properties and slots. */
    {"__pyx_pf_1m_5Table_4size___get__", "m.Table.size.__get__"},
    {"__pyx_getprop_1m_5Table_size", "m.Table.size.__get__"},
    {"__pyx_tp_new_1m_Int32Table", "m.Int32Table.tp_new"},
    /* Fused functions and lambdas. */
    {"__pyx_fuse_0_1__pyx_pw_1m_235group_max", "m.group_max"},
    {"__pyx_pw_1m_4Node_5__pyx_fuse_0query", "m.Node.query"},
    {"__pyx_pw_1m_79__pyx_fuse_1__pyx_f_1m_ismember", "m.ismember"},
    {"__pyx_pw_1m_32__pyx_lambda_funcdef_1m_lambda12", "m.lambda12"},
};

static const char *const unchanged[] = {
    "__pyx_",
    "__pyx_pw_",
    "__pyx_pw_1m_",
    "__pyx_pw_1m_3",
    "__pyx_f_9short_f",
    "__pyx_fuse_0",
    "__pyx_f_99999999999999999999999m_f",
    "__pyx_pymod_exec_",
    "__pyx_tp_",
    "__pyx_tp_new_array",
    "__pyx_memoryview_err_dim",
    "__Pyx_PyObject_Call",
    "__pyx_f_1m_f._omp_fn.0",
};

START_TEST(names_become_dotted) {
    g_autofree char *demangled = demangle(cases[_i].symbol), *name = runtimes_rename_native(demangled);
    ck_assert_str_eq(name, cases[_i].expected);
}
END_TEST

START_TEST(other_names_stay) {
    g_autofree char *name = demangle(unchanged[_i]);
    ck_assert_str_eq(name, unchanged[_i]);
    ck_assert_ptr_null(runtimes_rename_native(name));
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("cython");
    tcase_add_loop_test(tests, names_become_dotted, 0, G_N_ELEMENTS(cases));
    tcase_add_loop_test(tests, other_names_stay, 0, G_N_ELEMENTS(unchanged));

    return run_suite("cython", tests);
}
