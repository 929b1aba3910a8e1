#include "runner/collector/subcommand.h"

#include <glib.h>
#include <signal.h>
#include <sys/prctl.h>

static void end_with_collector(void *unused) {
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

pid_t subcommand_start(const char *command, char **arguments) {
    const char *start[] = {"/proc/self/exe", "memtrack", command, "."};
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(start); i++) g_ptr_array_add(words, (char *)start[i]);
    for (char **word = arguments; word && *word; word++) g_ptr_array_add(words, *word);
    g_ptr_array_add(words, NULL);
    GPid child;
    return g_spawn_async(NULL, (char **)words->pdata, (char *[]){NULL},
                         G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD, end_with_collector, NULL,
                         &child, NULL)
               ? child
               : 0;
}
