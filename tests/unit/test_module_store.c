#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "symbolizer/elf/symbol_table.h"
#include "symbolizer/store/folder.h"
#include "symbolizer/store/harvest.h"
#include "symbolizer/store/stored.h"
#include "tests/unit/test_modules.h"

static char *stored_path(const char *path, const struct module_identity *identity, const char *suffix) {
    char key[MODULE_KEY_SIZE];
    module_key(path, identity, key);
    return g_strconcat("profile/modules/", key, suffix, NULL);
}

static void assert_problem(const struct fixture *fixture, const char *phrase) {
    struct module_store *store = module_store_new("profile", NULL);
    struct module *module = module_store_get(store, "lib.so", &fixture->identity);
    g_autofree char *chain = chain_at(module, fixture->address);
    ck_assert_str_eq(chain, "");
    ck_assert_ptr_nonnull(module_problem(module));
    ck_assert_msg(strstr(module_problem(module), phrase), "%s", module_problem(module));
    module_store_free(store);
}

START_TEST(a_stored_module_is_private_and_outlives_its_file) {
    struct fixture fixture = fixture_build(COMPILE);
    ck_assert(harvest("lib.so", &fixture.identity));
    shell(
        "rm lib.so && test $(stat -c %a profile/modules) = 700 && test $(stat -c %a profile/modules/*) = "
        "600");
    assert_chain(&fixture, FIXTURE_CHAIN);
}
END_TEST

START_TEST(one_file_under_two_names_is_stored_once) {
    struct fixture fixture = fixture_build(COMPILE "&& cp lib.so other.so");
    ck_assert(harvest("other.so", &fixture.identity));
    ck_assert(harvest("lib.so", &fixture.identity));
    shell("test $(ls -A profile/modules | wc -l) = 1");
}
END_TEST

START_TEST(a_second_path_serves_when_the_first_is_gone) {
    struct fixture fixture = fixture_build(COMPILE);
    struct module_store *store = module_store_new("profile", NULL);
    struct module *module = module_store_get(store, "gone.so", &fixture.identity);
    ck_assert_ptr_null(module_cfi(module));
    ck_assert_ptr_eq(module_store_get(store, "lib.so", &fixture.identity), module);
    ck_assert_ptr_nonnull(module_cfi(module));
    ck_assert_pstr_eq(module_problem(module), NULL);
    module_store_free(store);
}
END_TEST

static const char *const losses[][2] = {
    {"rm lib.so", "is gone"},
    {COMPILE "-O0", "has changed"},
    {"truncate -s 5000 lib.so", "has changed"},
    {"rm lib.so && mkfifo lib.so", "cannot be read"},
};

START_TEST(a_lost_file_gives_a_problem_and_no_names) {
    struct fixture fixture = fixture_build(COMPILE "-Wl,--build-id");
    shell(losses[_i][0]);
    ck_assert(!harvest("lib.so", &fixture.identity));
    assert_problem(&fixture, losses[_i][1]);
}
END_TEST

static const char *const damages[] = {
    "truncate -s -1 profile/modules/*",
    "printf XXXX | dd of=$(ls profile/modules/*) bs=1 seek=12 conv=notrunc status=none",
};

START_TEST(a_damaged_module_is_harvested_again_or_reported) {
    struct fixture fixture = fixture_build(COMPILE "-s");
    ck_assert(harvest("lib.so", &fixture.identity));
    shell(damages[_i]);
    assert_chain(&fixture, "outer:0");
    shell("rm lib.so");
    assert_chain(&fixture, "outer:0");
    shell(damages[_i]);
    assert_problem(&fixture, "damaged");
}
END_TEST

START_TEST(a_pinned_copy_is_trusted_without_its_time_and_then_removed) {
    struct fixture fixture = fixture_build(COMPILE "-Wl,--build-id=none && touch -d 2001-01-01 lib.so");
    g_autofree char *pinned = stored_path("other-name.so", &fixture.identity, MODULE_PINNED_SUFFIX);
    shell("mkdir profile/modules && touch lib.so");
    assert_problem(&fixture, "has changed");
    ck_assert_int_eq(rename("lib.so", pinned), 0);
    ck_assert(harvest("lib.so", &fixture.identity));
    ck_assert(!g_file_test(pinned, G_FILE_TEST_EXISTS));
    assert_chain(&fixture, FIXTURE_CHAIN);
}
END_TEST

START_TEST(the_vdso_is_read_from_its_pinned_copy) {
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr);
    struct module_identity identity;
    ck_assert(module_identity_of_image(image, size, &identity));
    g_autofree char *pinned = stored_path("[vdso]", &identity, MODULE_PINNED_SUFFIX);
    shell("mkdir profile/modules");
    ck_assert(g_file_set_contents(pinned, (const char *)image, (gssize)size, NULL));
    struct module_store *store = module_store_new("profile", NULL);
    ck_assert_ptr_nonnull(module_cfi(module_store_get(store, "[vdso]", &identity)));
    module_store_free(store);
}
END_TEST

START_TEST(a_removed_profile_is_not_recreated) {
    struct fixture fixture = fixture_build(COMPILE "&& rmdir profile");
    ck_assert(!harvest("lib.so", &fixture.identity));
    assert_chain(&fixture, FIXTURE_CHAIN);
    ck_assert(!g_file_test("profile", G_FILE_TEST_EXISTS));
}
END_TEST

START_TEST(a_file_size_limit_falls_back_to_the_original) {
    struct fixture fixture = fixture_build(COMPILE);
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    /* Check's assertions write to a file, so none runs under the limit. */
    struct module_store *store = module_store_new("profile", NULL);
    struct module *module = module_store_get(store, "lib.so", &fixture.identity);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, limit.rlim_max});
    bool stored = module_harvest(module);
    g_autofree char *chain = chain_at(module, fixture.address);
    setrlimit(RLIMIT_FSIZE, &limit);
    ck_assert(!stored);
    ck_assert_str_eq(chain, FIXTURE_CHAIN);
    shell("test -z \"$(ls -A profile/modules)\"");
    module_store_free(store);
}
END_TEST

START_TEST(file_offsets_become_addresses_only_in_code) {
    shell(COMPILE "-Wl,-Ttext-segment=0x400000,-z,separate-code");
    g_autoptr(Source) source = source_open("lib.so");
    g_autoptr(ElfFile) file = elf_file_parse(source);
    const Elf64_Shdr *text = elf_file_section(file, ".text");
    struct module_store *store = module_store_new("profile", NULL);
    struct module *module = module_store_get(store, "lib.so", &file->identity);
    uint64_t address;
    ck_assert(module_address_at(module, text->sh_offset + 1, &address));
    ck_assert_uint_eq(address, text->sh_addr + 1);
    ck_assert(!module_address_at(module, elf_file_section(file, ".eh_frame")->sh_offset, &address));
    module_store_free(store);
}
END_TEST

START_TEST(a_file_truncated_during_the_harvest_fails_the_write) {
    shell(COMPILE);
    g_autoptr(Source) source = source_open("lib.so");
    g_autoptr(ElfFile) file = elf_file_parse(source);
    g_autoptr(Contents) contents = harvest_contents(file, NULL, NULL, PARTS_ALL);
    ck_assert_int_eq(truncate("lib.so", 100), 0);
    int fd = creat("stored", 0600);
    ck_assert(!stored_write(fd, contents));
    close(fd);
}
END_TEST

static void die(int number G_GNUC_UNUSED) { raise(SIGKILL); }

START_TEST(a_harvest_that_is_killed_leaves_no_file) {
    /* Reading the part faults, when some of the file is written. */
    void *unreadable = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    g_autoptr(GBytes) bytes = g_bytes_new_static(unreadable, 1);
    g_autoptr(Contents) contents = contents_new();
    contents->parts[PART_SYMBOLS] =
        (struct part){.source = source_of_bytes(bytes), .encoded_size = 1, .size = 1};
    pid_t child = fork();
    if (!child) {
        signal(SIGSEGV, die);
        _exit(folder_store("profile/modules", "profile/modules/stored", contents));
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    ck_assert_int_eq(rmdir("profile/modules"), 0);
}
END_TEST

/* Parses the bytes as either kind of file. Returns whether every part that they list could be loaded. */
static bool loads_whole(const void *data, size_t size) {
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_autoptr(Source) source = source_of_bytes(bytes);
    g_autoptr(ElfFile) file = elf_file_parse(source);
    g_autoptr(Contents) contents =
        file ? harvest_contents(file, NULL, NULL, PARTS_ALL) : stored_parse(source);
    for (size_t i = 0; contents && i < PART_COUNT; i++) {
        if (!contents->parts[i].source) continue;
        g_autoptr(GBytes) part = part_load(&contents->parts[i]);
        if (!part) return false;
        if (i != PART_SYMBOLS) continue;
        struct symbol_table *table = symbol_table_parse(part);
        if (!table) return false;
        symbol_table_free(table);
    }
    return contents != NULL;
}

START_TEST(every_changed_byte_of_a_stored_module_is_noticed) {
    struct fixture fixture = fixture_build(COMPILE "-gz");
    ck_assert(harvest("lib.so", &fixture.identity));
    g_autofree char *path = stored_path("lib.so", &fixture.identity, ""), *data = NULL;
    size_t size;
    ck_assert(g_file_get_contents(path, &data, &size, NULL));
    ck_assert(loads_whole(data, size));
    for (size_t i = 0; i < size; i++) {
        ck_assert(!loads_whole(data, i));
        data[i] ^= 0x55;
        ck_assert(!loads_whole(data, size));
        data[i] ^= 0x55;
    }
}
END_TEST

START_TEST(a_changed_byte_of_an_elf_file_costs_at_most_its_parts) {
    shell(COMPILE);
    g_autofree char *data = NULL;
    size_t size;
    ck_assert(g_file_get_contents("lib.so", &data, &size, NULL));
    for (size_t i = 0; i < size; i++) {
        data[i] ^= (char)0x80;
        bool loaded = loads_whole(data, size);
        ck_assert(loaded || i < sizeof(Elf64_Ehdr));
        data[i] ^= (char)0x80;
    }
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("store");
    tcase_add_test(tests, a_stored_module_is_private_and_outlives_its_file);
    tcase_add_test(tests, one_file_under_two_names_is_stored_once);
    tcase_add_test(tests, a_second_path_serves_when_the_first_is_gone);
    tcase_add_loop_test(tests, a_lost_file_gives_a_problem_and_no_names, 0, G_N_ELEMENTS(losses));
    tcase_add_loop_test(tests, a_damaged_module_is_harvested_again_or_reported, 0, G_N_ELEMENTS(damages));
    tcase_add_test(tests, a_pinned_copy_is_trusted_without_its_time_and_then_removed);
    /* Emulators and some sandboxes map none. */
    if (getauxval(AT_SYSINFO_EHDR)) tcase_add_test(tests, the_vdso_is_read_from_its_pinned_copy);
    tcase_add_test(tests, a_removed_profile_is_not_recreated);
    tcase_add_test(tests, a_file_size_limit_falls_back_to_the_original);
    tcase_add_test(tests, file_offsets_become_addresses_only_in_code);
    tcase_add_test(tests, a_file_truncated_during_the_harvest_fails_the_write);
    /* Some file systems have no files without a name. */
    int unnamed = open(g_get_tmp_dir(), O_TMPFILE | O_WRONLY, 0600);
    if (unnamed >= 0 && !close(unnamed)) tcase_add_test(tests, a_harvest_that_is_killed_leaves_no_file);
    tcase_add_test(tests, every_changed_byte_of_a_stored_module_is_noticed);
    tcase_add_test(tests, a_changed_byte_of_an_elf_file_costs_at_most_its_parts);
    return run_in_scratch("module_store", tests);
}
