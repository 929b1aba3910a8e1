#include "runner/bench/shell.h"

static const char *const sh[] = {"/bin/sh", "-ec", NULL};
static const char *const bash[] = {"bash", "-O", "inherit_errexit", "-o", "pipefail", "-ec", NULL};

static char **run_by(const char *const *shell, const char *text) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)shell);
    g_strv_builder_add(words, text);
    return g_strv_builder_end(words);
}

char **shell_words_for_bash(const char *text) { return run_by(bash, text); }

char **shell_words_as_needed(const char *text) {
    g_auto(GStrv) words = NULL;
    if (!strpbrk(text, "|&;<>()$`*?[~#\n") && g_shell_parse_argv(text, NULL, &words, NULL) &&
        !strchr(words[0], '='))
        return g_steal_pointer(&words);
    /* Debian 12's sh has no pipefail. */
    bool has_pipe = g_regex_match_simple("(?<!\\|)\\|(?!\\|)", text, G_REGEX_RAW, 0);
    return run_by(has_pipe ? bash : sh, text);
}

static bool starts_with(char **words, const char *const *shell) {
    for (; *shell; words++, shell++)
        if (g_strcmp0(*words, *shell) != 0) return false;
    return true;
}

bool shell_is_bash(char **words) { return starts_with(words, bash); }

bool shell_is_added(char **words) { return starts_with(words, sh) || starts_with(words, bash); }
