#include "symbolizer/elf/elf_wrapper.h"
#include "symbolizer/elf/split_package.h"
#include "tests/unit/suite.h"

enum { FIRST_ID = 0x11, SECOND_ID = 0x22, MUTATIONS = 5000 };

/* Two units of DWARF 5, which share a string. */
// clang-format off
static const uint32_t unit_index[] = {
    5, 4, 2, 4,                                   /* version, columns, units, slots */
    0, 0, FIRST_ID, 0, SECOND_ID, 0, 0, 0,        /* each slot's id */
    0, 1, 2, 0,                                   /* each slot's row */
    6, 1, 3, 8,                                   /* the columns: string offsets, info, abbreviations, ranges */
    0, 0, 0, 0, 16, 8, 1, 2,                      /* offsets */
    16, 8, 1, 2, 16, 8, 3, 1,                     /* sizes */
};
// clang-format on
static const uint32_t units[] = {4, 0x0a0005, 4, 0x0b0005};
static const uint32_t string_offsets[] = {12, 5, 0, 4, 12, 5, 9, 4};
static const char strings[] = "one\0both\0two";

static GBytes *package_image(void) {
    struct loose_section sections[] = {
        {".debug_cu_index", g_bytes_new_static(unit_index, sizeof unit_index), 0},
        {".debug_info.dwo", g_bytes_new_static(units, sizeof units), 0},
        {".debug_str_offsets.dwo", g_bytes_new_static(string_offsets, sizeof string_offsets), 0},
        {".debug_str.dwo", g_bytes_new_static(strings, sizeof strings), 0},
        {".debug_abbrev.dwo", g_bytes_new_static("abbb", 4), 0},
        {".debug_rnglists.dwo", g_bytes_new_static("rrs", 3), 0},
    };
    struct elf_wrapper *wrapper = elf_wrapper_new(EM_X86_64, sections, G_N_ELEMENTS(sections));
    size_t size = 0;
    const char *image = elf_rawfile(wrapper->elf, &size);
    GBytes *bytes = g_bytes_new(image, size);
    elf_wrapper_free(wrapper);
    return bytes;
}

static bool read_unit(GBytes *image, uint64_t id, GBytes *out[SPLIT_SECTION_COUNT]) {
    g_autoptr(Source) source = source_of_bytes(image);
    g_autoptr(ElfFile) file = elf_file_parse(source);
    g_autoptr(SplitPackage) package = file ? split_package_new(file) : NULL;
    return package && split_package_read(package, id, out);
}

/* Frees the bytes. */
static void check_bytes(GBytes *bytes, const void *expected, size_t size) {
    ck_assert_uint_eq(g_bytes_get_size(bytes), size);
    ck_assert_int_eq(memcmp(g_bytes_get_data(bytes, NULL), expected, size), 0);
    g_bytes_unref(bytes);
}

START_TEST(a_unit_gets_its_own_sections) {
    g_autoptr(GBytes) image = package_image();
    GBytes *sections[SPLIT_SECTION_COUNT];
    ck_assert(!read_unit(image, 0, sections));
    ck_assert(!read_unit(image, SECOND_ID + 1, sections));
    ck_assert(read_unit(image, SECOND_ID, sections));
    static const uint32_t own_offsets[] = {12, 5, 0, 4};
    check_bytes(sections[SPLIT_INFO], units + 2, 8);
    check_bytes(sections[SPLIT_ABBREV], "bbb", 3);
    check_bytes(sections[SPLIT_RNGLISTS], "s", 1);
    check_bytes(sections[SPLIT_STR], "two\0both", 9);
    check_bytes(sections[SPLIT_STR_OFFSETS], own_offsets, sizeof own_offsets);
}
END_TEST

START_TEST(damage_never_gives_more_than_the_file_holds) {
    g_autoptr(GBytes) whole = package_image();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t size = g_bytes_get_size(whole), refused = 0;
    for (int i = 0; i < MUTATIONS; i++) {
        uint8_t *data = g_memdup2(g_bytes_get_data(whole, NULL), size);
        for (int n = 0; n < 3; n++)
            data[g_rand_int_range(random, 0, (int32_t)size)] = (uint8_t)g_rand_int(random);
        g_autoptr(GBytes) image = g_bytes_new_take(data, size);
        GBytes *sections[SPLIT_SECTION_COUNT] = {0};
        refused += !read_unit(image, SECOND_ID, sections);
        for (size_t s = 0; s < SPLIT_SECTION_COUNT; s++) {
            ck_assert(!sections[s] || g_bytes_get_size(sections[s]) < size);
            g_bytes_unref(sections[s]);
        }
    }
    ck_assert(refused > 0 && refused < MUTATIONS);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("split_package");
    tcase_add_test(tests, a_unit_gets_its_own_sections);
    tcase_add_test(tests, damage_never_gives_more_than_the_file_holds);
    return run_suite("split_package", tests);
}
