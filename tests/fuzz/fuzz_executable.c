/* A program or a script that is about to be executed. */
#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "common/executable.h"
#include "tests/fuzz/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *bytes = g_malloc0(size + 1), *before = g_get_current_dir();
    if (size) memcpy(bytes, data, size);
    /* Without slashes, a script's interpreter is in the scratch folder. It can name itself. */
    if (g_str_has_prefix(bytes, "#!")) g_strdelimit(bytes, "/", '_');
    if (chdir(scratch_reset())) abort();
    scratch_write("program", 0, bytes, size);

    enum exec_obstacle obstacle = executable_examine("program").obstacle;
    bool is_elf = g_str_has_prefix(bytes, ELFMAG);
    g_assert(obstacle == OBSTACLE_NONE ||
             (is_elf && (obstacle == OBSTACLE_STATIC || obstacle == OBSTACLE_MACHINE)));

    /* Nothing in the folder is executable. */
    char found[PATH_MAX];
    g_strdelimit(bytes, "/", '_');
    g_assert(!executable_find("program", bytes, found) && !executable_find(bytes, ".:", found));
    if (chdir(before)) abort();
    return 0;
}
