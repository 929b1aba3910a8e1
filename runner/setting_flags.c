#include "runner/setting_flags.h"

#include <string.h>

#include "common/settings.h"

/* GLib gives a callback only its group's data, and the main group is the command's. */
static struct setting_flags *receiver;

static gboolean take_switch(const char *name, const char *value, void *data, GError **error) {
    (void)data, (void)error;
    for (size_t i = 0; setting_table[i].variable; i++) {
        if (strcmp(setting_table[i].flag, name + strlen("--")) != 0) continue;
        g_free(receiver->values[i]);
        receiver->values[i] = g_strdup(value ? value : "1");
    }
    return TRUE;
}

void setting_flags_add(struct setting_flags *flags, GOptionContext *context, gboolean with_output) {
    receiver = flags;
    for (size_t i = 0; setting_table[i].variable; i++) {
        const struct setting *setting = &setting_table[i];
        gboolean is_output = !strcmp(setting->flag, "output");
        GOptionEntry entries[] = {
            {setting->flag, is_output ? 'o' : 0, 0, G_OPTION_ARG_FILENAME, &flags->values[i], setting->help,
             setting->value_name},
            {0},
        };
        if (!strcmp(setting->value_name, "0|1")) {
            entries[0].flags = G_OPTION_FLAG_OPTIONAL_ARG | G_OPTION_FLAG_FILENAME;
            entries[0].arg = G_OPTION_ARG_CALLBACK;
            entries[0].arg_data = (void *)take_switch;
        }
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
