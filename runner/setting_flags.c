#include "runner/setting_flags.h"

#include <string.h>

#include "common/settings.h"

void setting_flags_add(struct setting_flags *flags, GOptionContext *context, gboolean with_output) {
    for (size_t i = 0; setting_table[i].variable; i++) {
        const struct setting *setting = &setting_table[i];
        gboolean is_output = !strcmp(setting->flag, "output");
        GOptionEntry entries[] = {
            {setting->flag, is_output ? 'o' : 0, 0, G_OPTION_ARG_FILENAME, &flags->values[i], setting->help,
             setting->value_name},
            {0},
        };
        if (with_output || !is_output) g_option_context_add_main_entries(context, entries, NULL);
    }
}

void setting_flags_deinit(struct setting_flags *flags) {
    for (size_t i = 0; i < SETTING_FLAGS_MAX; i++) g_free(flags->values[i]);
}

char **setting_flags_environment(const struct setting_flags *flags) {
    char **environment = g_get_environ();
    for (size_t i = 0; setting_table[i].variable; i++)
        if (flags->values[i])
            environment = g_environ_setenv(environment, setting_table[i].variable, flags->values[i], TRUE);
    return environment;
}
