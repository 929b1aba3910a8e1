/* For the tests of modules and their names: a scratch profile, and a small library built on the spot. */
#pragma once

#include <check.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbolizer/symbols/native.h"
#include "tests/unit/suite.h"

/* `outer` returns an address that lies in `inner` (line 2), in `middle` (line 3), in itself (line 4). */
#define FIXTURE_SOURCE                                                                            \
    "__attribute__((noinline)) static char *here(void) { return __builtin_return_address(0); }\n" \
    "static inline __attribute__((always_inline)) char *inner(void) { return here() - 1; }\n"     \
    "static inline __attribute__((always_inline)) char *middle(void) { return inner(); }\n"       \
    "void *outer(void) { return middle(); }\n"
#define FIXTURE_CHAIN "outer:4 middle:3 inner:2"
#define COMPILE "cc -O1 -g -shared -fPIC -o lib.so lib.c "

static char *scratch;

/* Runs in the scratch folder, which is also the working directory of each test. */
static inline void shell(const char *command) {
    int status = -1;
    g_spawn_sync(NULL, (char *[]){"/bin/sh", "-c", (char *)command, NULL}, NULL, 0, NULL, NULL, NULL, NULL,
                 &status, NULL);
    ck_assert_msg(status == 0, "failed: %s", command);
}

static inline void scratch_setup(void) {
    scratch = g_dir_make_tmp("memtrack-test-XXXXXX", NULL);
    ck_assert(scratch && chdir(scratch) == 0);
    ck_assert(g_file_set_contents("lib.c", FIXTURE_SOURCE, -1, NULL));
    shell("mkdir profile");
}

static inline void scratch_teardown(void) {
    g_autofree char *quoted = g_shell_quote(scratch), *command = g_strconcat("rm -rf ", quoted, NULL);
    shell(command);
    g_free(scratch);
}

static inline struct module_identity identity_of(const char *path) {
    struct module_identity identity;
    int fd = open(path, O_RDONLY);
    ck_assert(module_identity_read(fd, &identity));
    close(fd);
    return identity;
}

/* The ELF address of code that is loaded in this process. */
static inline uint64_t elf_address(const void *code) {
    Dl_info info;
    struct link_map *map;
    ck_assert(dladdr1(code, &info, (void **)&map, RTLD_DL_LINKMAP));
    return (uintptr_t)code - map->l_addr;
}

struct fixture {
    struct module_identity identity;
    uint64_t address; /* what `outer` returns */
};

/* `command` makes lib.so from lib.c. */
static inline struct fixture fixture_build(const char *command) {
    shell(command);
    void *library = dlopen("./lib.so", RTLD_NOW);
    ck_assert_ptr_nonnull(library);
    void *(*outer)(void) = dlsym(library, "outer");
    struct fixture fixture = {identity_of("lib.so"), elf_address(outer())};
    dlclose(library);
    return fixture;
}

/* The frames at an address, as "name:line name:line". */
static inline char *chain_at(struct module *module, uint64_t address) {
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct native_frame));
    native_frames_at(module, address, frames);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < frames->len; i++) {
        const struct native_frame *frame = &g_array_index(frames, struct native_frame, i);
        g_string_append_printf(text, "%s%s:%u", i ? " " : "", frame->name, frame->line);
    }
    return g_string_free(text, false);
}

/* Reads the fixture through a new store, as a later run of the symbolizer would. */
static inline void assert_chain(const struct fixture *fixture, const char *expected) {
    struct module_store *store = module_store_new("profile", NULL);
    struct module *module = module_store_get(store, "lib.so", &fixture->identity);
    g_autofree char *chain = chain_at(module, fixture->address);
    ck_assert_str_eq(chain, expected);
    ck_assert_pstr_eq(module_problem(module), NULL);
    ck_assert_ptr_nonnull(module_cfi(module));
    module_store_free(store);
}

static inline bool harvest(const char *path, const struct module_identity *identity) {
    struct module_store *store = module_store_new("profile", NULL);
    bool stored = module_harvest(module_store_get(store, path, identity));
    module_store_free(store);
    return stored;
}

static inline int run_in_scratch(const char *name, TCase *tests) {
    tcase_add_checked_fixture(tests, scratch_setup, scratch_teardown);
    tcase_set_timeout(tests, 120);
    return run_suite(name, tests);
}
