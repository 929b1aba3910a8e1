#include <gnu/lib-names.h>

#include "symbolizer/symbols/demangle.h"
#include "tests/unit/test_modules.h"

#define SPLIT \
    " && objcopy --only-keep-debug lib.so lib.debug && objcopy -S --add-gnu-debuglink=lib.debug lib.so"

static const char *const builds[][2] = {
    {COMPILE "-gdwarf-4", FIXTURE_CHAIN},
    {COMPILE "-gdwarf-5", FIXTURE_CHAIN},
    {COMPILE "-gz", FIXTURE_CHAIN},
    {COMPILE "-flto", FIXTURE_CHAIN},
    {COMPILE "-fno-asynchronous-unwind-tables -gz", FIXTURE_CHAIN},
    {COMPILE "&& objcopy -R .debug_aranges lib.so", FIXTURE_CHAIN},
    {COMPILE "-Wl,--build-id" SPLIT, FIXTURE_CHAIN},
    {COMPILE "-Wl,--build-id=none" SPLIT, FIXTURE_CHAIN},
    {COMPILE "-Wl,--build-id=none" SPLIT " && echo >> lib.debug", "outer:0"},
    {COMPILE "-Wl,--build-id" SPLIT " && " COMPILE "-O0 -o lib.debug", "outer:0"},
    {COMPILE "-s", "outer:0"},
};

START_TEST(each_build_gives_the_chain_that_its_debug_data_allows) {
    struct fixture fixture = fixture_build(builds[_i][0]);
    ck_assert(harvest("lib.so", &fixture.identity));
    shell("rm -f lib.so lib.debug");
    assert_chain(&fixture, builds[_i][1]);
}
END_TEST

START_TEST(frames_carry_full_paths_and_other_addresses_have_none) {
    struct fixture fixture = fixture_build(COMPILE);
    struct module_store *store = module_store_new("profile", NULL);
    struct module *module = module_store_get(store, "lib.so", &fixture.identity);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct native_frame));
    native_frames_at(module, 1, frames);
    native_frames_at(module, UINT64_MAX, frames);
    ck_assert_uint_eq(frames->len, 0);
    native_frames_at(module, fixture.address, frames);
    ck_assert_uint_eq(frames->len, 3);
    g_autofree char *source = realpath("lib.c", NULL);
    for (size_t i = 0; i < frames->len; i++)
        ck_assert_pstr_eq(g_array_index(frames, struct native_frame, i).file, source);
    module_store_free(store);
}
END_TEST

START_TEST(libc_functions_have_their_public_names) {
    static const char *const names[] = {"strdup", "malloc", "calloc", "realloc", "free",          "fopen",
                                        "fclose", "mmap",   "qsort",  "getline", "pthread_create"};
    void *libc = dlopen(LIBC_SO, RTLD_NOW);
    struct link_map *map;
    ck_assert_int_eq(dlinfo(libc, RTLD_DI_LINKMAP, &map), 0);
    struct module_identity identity = identity_of(map->l_name);
    struct module_store *store = module_store_new("profile", NULL);
    struct module *module = module_store_get(store, map->l_name, &identity);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *chain = chain_at(module, elf_address(dlsym(libc, names[i])));
        chain[strcspn(chain, ":")] = '\0';
        ck_assert_str_eq(chain, names[i]);
    }
    module_store_free(store);
}
END_TEST

static const char *const symbols[][2] = {
    {"f", "f"},
    {"__GI___strdup", "__strdup"},
    {"parse.part.0.cold", "parse"},
    {"parse.constprop.0.isra.0", "parse"},
    {"parse.lto_priv.0", "parse"},
    {"nested.1", "nested"},
    {"main.func1.2", "main.func1.2"},
    {"work._omp_fn.0", "work._omp_fn.0"},
    {"_ZN2ns3getEi.llvm.123456", "ns::get(int)"},
    {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
    {"_RNvCs1234_7mycrate3foo", "mycrate::foo"},
    {"_Znot_mangled", "_Znot_mangled"},
};

START_TEST(symbols_read_as_in_the_source) {
    g_autofree char *name = demangle(symbols[_i][0]);
    ck_assert_str_eq(name, symbols[_i][1]);
}
END_TEST

START_TEST(a_name_that_expands_exponentially_stays_mangled) {
    g_autoptr(GString) symbol = g_string_new("_Z1f1AIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        g_string_append_printf(symbol, "S_IS%c_S%c_E", *digit, *digit);
    g_autofree char *name = demangle(symbol->str);
    ck_assert_str_eq(name, symbol->str);
}
END_TEST

static const char *const long_names[][2] = {
    {"malloc", "malloc"},
    {"ns::Table::find(char const*) const &", "ns::Table::find"},
    {"(anonymous namespace)::load[abi:cxx11](int)", "(anonymous namespace)::load"},
    {"void std::vector<std::string, std::allocator<std::string> >::grow<int>(int)",
     "std::vector<...>::grow<int>"},
    {"operator new[](unsigned long)", "operator new[]"},
    {"Less::operator()(int, int) const", "Less::operator()"},
    {"std::ostream& operator<< <int>(std::ostream&, int)", "operator<< <int>"},
    {"run(int)::{lambda(int)#1}::operator()(int) const", "run::{lambda#1}::operator()"},
    {"<alloc::vec::Vec<T,A> as core::clone::Clone>::clone",
     "<alloc::vec::Vec<T,A> as core::clone::Clone>::clone"},
    {"load (app.py:3)", "load (app.py:3)"},
    {"broken<(", "broken<("},
};

START_TEST(long_names_are_shortened) {
    g_autofree char *name = native_name_shorten(long_names[_i][0]);
    ck_assert_str_eq(name, long_names[_i][1]);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("names");
    tcase_add_loop_test(tests, each_build_gives_the_chain_that_its_debug_data_allows, 0,
                        G_N_ELEMENTS(builds));
    tcase_add_test(tests, frames_carry_full_paths_and_other_addresses_have_none);
    tcase_add_test(tests, libc_functions_have_their_public_names);
    tcase_add_loop_test(tests, symbols_read_as_in_the_source, 0, G_N_ELEMENTS(symbols));
    tcase_add_test(tests, a_name_that_expands_exponentially_stays_mangled);
    tcase_add_loop_test(tests, long_names_are_shortened, 0, G_N_ELEMENTS(long_names));
    return run_in_scratch("native_names", tests);
}
