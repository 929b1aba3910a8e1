/* Both ways of listing the executable mappings give the same list. */
#include <glib.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/process/maps_file.h"
#include "tests/unit/suite.h"

enum { PAGE = 1 << 16 };

static void describe(const struct mapping *mapping, void *list) {
    g_string_append_printf(list, "%" PRIx64 "-%" PRIx64 " %" PRIx64 " %" PRIu64 " <%s>%s\n", mapping->start,
                           mapping->end, mapping->offset, mapping->inode, mapping->path,
                           mapping->deleted ? " is gone" : "");
}

START_TEST(the_query_and_the_text_agree) {
    int fd = memfd_create("two words\nand a line", 0);
    ck_assert_int_eq(ftruncate(fd, 2L * PAGE), 0);
    ck_assert(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, PAGE) != MAP_FAILED);
    ck_assert(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);

    g_autoptr(GString) queried = g_string_new(NULL), parsed = g_string_new(NULL);
    ck_assert_int_eq(maps_file_read(describe, queried), 0);
    ck_assert_int_eq(maps_file_read_text(describe, parsed), 0);
    ck_assert(g_string_equal(queried, parsed));
    ck_assert_ptr_nonnull(strstr(parsed->str, "</memfd:two words\nand a line> is gone\n"));
    ck_assert_ptr_nonnull(strstr(parsed->str, " 0 0 <>\n"));
    ck_assert_ptr_nonnull(strstr(parsed->str, "/libc.so.6>\n"));
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("maps_file");
    tcase_add_test(tests, the_query_and_the_text_agree);
    return run_suite("maps_file", tests);
}
