#include "runner/bench/config.h"

#include "base/error.h"
#include "common/units.h"
#include "runner/bench/shell.h"
#include "runner/bench/yaml_nodes.h"

enum { ROUNDS_MAX = 1000, TARGETS_MAX = 10000 };

struct target *target_new(void) {
    struct target *target = g_new0(struct target, 1);
    target->environment = g_ptr_array_new_with_free_func(g_free);
    return target;
}

void target_free(struct target *target) {
    g_free(target->name);
    g_strfreev(target->command);
    g_free(target->directory);
    g_ptr_array_unref(target->environment);
    g_free(target);
}

/* How many folders above `start` its repository starts. 0 outside of one. */
static unsigned steps_to_git_root(const char *start) {
    g_autofree char *folder = g_strdup(start);
    for (unsigned steps = 0; folder; steps++) {
        g_autofree char *git = g_strconcat(folder, "/.git", NULL);
        if (g_file_test(git, G_FILE_TEST_EXISTS)) return steps;
        if (!strchr(folder, '/')) break;
        *strrchr(folder, '/') = '\0';
    }
    return 0;
}

/* scripts/compare-with-base looks in the same order. */
char *config_find(void) {
    static const char *const names[] = {"memtrack.yml", "memtrack.yaml",  "codspeed.yaml",
                                        "codspeed.yml", ".codspeed.yaml", ".codspeed.yml"};
    g_autofree char *folder = realpath(".", NULL);
    for (unsigned step = 0, steps = steps_to_git_root(folder); step <= steps; step++) {
        if (step) *strrchr(folder, '/') = '\0';
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
            g_autofree char *path = step ? g_strconcat(folder, "/", names[i], NULL) : g_strdup(names[i]);
            if (g_file_test(path, G_FILE_TEST_EXISTS)) return g_steal_pointer(&path);
        }
    }
    return NULL;
}

/* The top level is read as a target too, and gives the others their defaults. */
struct reading {
    struct target *target;
    const char *folder;
    const yaml_node_t *node;
    bool is_top_level, has_own_command;
    char *command_text;
    const yaml_node_t *benchmarks;
    enum limit_kind limit;
};

static void replace(char **text, char *value) {
    g_free(*text);
    *text = value;
}

static bool read_variable(struct yaml_file *file, const yaml_node_t *key, const char *name,
                          const yaml_node_t *value, void *context) {
    const char *text = yaml_is_null(value) ? "" : yaml_text(file, value, name);
    if (text && (!*name || strchr(name, '=')))
        return yaml_fail(file, key, "\"%s\" is no name for a variable", name);
    if (text)
        g_ptr_array_add(((struct reading *)context)->target->environment, g_strconcat(name, "=", text, NULL));
    return text != NULL;
}

static bool set_limit(struct yaml_file *file, struct reading *reading, int figure, const yaml_node_t *value) {
    const char *text = yaml_text(file, value, limit_names[reading->limit]);
    g_autoptr(GError) error = NULL;
    return text && (gate_set(&reading->target->gate, reading->limit, figure, text, &error) ||
                    yaml_fail(file, value, "%s", error->message));
}

static bool read_limit(struct yaml_file *file, const yaml_node_t *key, const char *name,
                       const yaml_node_t *value, void *context) {
    const char *known[2 * FIGURE_COUNT + 1] = {NULL};
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        known[figure] = gated_figures[figure].name;
        known[FIGURE_COUNT + figure] = gated_figures[figure].key;
    }
    return gate_figure(name) < 0 ? yaml_fail_unknown(file, key, known)
                                 : yaml_is_null(value) || set_limit(file, context, gate_figure(name), value);
}

#define IS(...) g_strv_contains((const char *const[]){__VA_ARGS__, NULL}, name)

/* As in CodSpeed's runner, bash runs an `entrypoint`, and an `exec` is only split into words. */
static bool split_command(struct yaml_file *file, struct reading *reading, const char *name,
                          const yaml_node_t *value) {
    const char *text = reading->command_text;
    g_autoptr(GError) error = NULL;
    if (IS("exec"))
        return g_shell_parse_argv(text, NULL, &reading->target->command, &error) ||
               yaml_fail(file, value, "exec: %s", error->message);
    reading->target->command = IS("entrypoint") ? shell_words_for_bash(text) : shell_words_as_needed(text);
    return true;
}

static bool read_command(struct yaml_file *file, struct reading *reading, const char *name,
                         const yaml_node_t *value) {
    g_strfreev(g_steal_pointer(&reading->target->command));
    if (value->type != YAML_SEQUENCE_NODE) {
        const char *text = yaml_text(file, value, "the command");
        if (!text) return false;
        replace(&reading->command_text, g_strstrip(g_strdup(text)));
        if (*reading->command_text && !split_command(file, reading, name, value)) return false;
    } else {
        char **word = reading->target->command =
            g_new0(char *, value->data.sequence.items.top - value->data.sequence.items.start + 1);
        for (const yaml_node_item_t *item = value->data.sequence.items.start;
             item < value->data.sequence.items.top; item++)
            if (!(*word++ = g_strdup(yaml_text(file, yaml_document_get_node(&file->document, *item),
                                               "each word of the command"))))
                return false;
        replace(&reading->command_text, g_strjoinv(" ", reading->target->command));
    }
    return *reading->command_text || yaml_fail(file, value, "the command is empty");
}

static bool read_value(struct yaml_file *file, struct reading *reading, const char *name,
                       const yaml_node_t *value) {
    struct target *target = reading->target;
    const char *text = yaml_text(file, value, name);
    guint64 rounds;
    if (!text) return false;
    if (IS("name")) {
        replace(&target->name, g_strdup(text));
    } else if (IS("working-directory")) {
        replace(&target->directory, g_canonicalize_filename(text, reading->folder));
    } else if (IS("rounds")) {
        if (!g_ascii_string_to_unsigned(text, 10, 1, ROUNDS_MAX, &rounds, NULL))
            return yaml_fail(file, value, "rounds: \"%s\" is not a number from 1 to %d", text, ROUNDS_MAX);
        target->rounds = (unsigned)rounds;
    } else if (IS("timeout")) {
        if (!parse_duration(text, &target->timeout_ns) || !target->timeout_ns)
            return yaml_fail(file, value, "timeout: \"%s\" is not a time such as 90s or 5min", text);
    } else if (IS("harness")) {
        target->harness = !g_ascii_strcasecmp(text, "codspeed") ? HARNESS_CODSPEED
                          : !g_ascii_strcasecmp(text, "none")   ? HARNESS_NONE
                                                                : HARNESS_DETECT;
        if (!target->harness) return yaml_fail(file, value, "harness: \"%s\" is not codspeed or none", text);
    }
    return true;
}

/* CodSpeed's other options tune its timing, which has no bearing on memory. */
static bool read_codspeed_option(struct yaml_file *file, const yaml_node_t *key, const char *name,
                                 const yaml_node_t *value, void *context) {
    (void)key;
    return !IS("working-directory") || yaml_is_null(value) || read_value(file, context, name, value);
}

static bool read_key(struct yaml_file *file, const yaml_node_t *key, const char *typed,
                     const yaml_node_t *value, void *context) {
    static const char *const top_keys[] = {"benchmarks", "working-directory", "environment", "rounds",
                                           "timeout",    "harness",           "threshold",   "floor",
                                           "budgets",    "options",           NULL};
    static const char *const own_keys[] = {
        "name",      "command", "working-directory", "environment", "rounds",     "timeout", "harness",
        "threshold", "floor",   "budgets",           "exec",        "entrypoint", "id",      "options",
        NULL};
    struct reading *reading = context;
    g_autofree char *spelled = g_strdelimit(g_ascii_strdown(typed, -1), "_ ", '-');
    const char *name = spelled;
    name = IS("env") ? "environment" : IS("cwd") ? "working-directory" : IS("budget") ? "budgets" : name;
    if (reading->is_top_level && (IS("$schema") || g_str_has_prefix(name, "x-"))) return true;
    if (!g_strv_contains(reading->is_top_level ? top_keys : own_keys, name))
        return yaml_fail_unknown(file, key, reading->is_top_level ? top_keys : own_keys);

    if (IS("benchmarks")) return (reading->benchmarks = value) != NULL;
    if (yaml_is_null(value)) return true;
    if (IS("environment")) return yaml_each_pair(file, value, name, read_variable, reading);
    if (IS("options")) return yaml_each_pair(file, value, name, read_codspeed_option, reading);
    if (IS("command", "exec", "entrypoint")) {
        struct target *target = reading->target;
        if (reading->has_own_command)
            return yaml_fail(file, key, "a benchmark has only one of command, exec and entrypoint");
        reading->has_own_command = yaml_is_own_key(file, reading->node, key);
        target->is_exec = IS("exec");
        if (!IS("command")) target->harness = target->is_exec ? HARNESS_NONE : HARNESS_CODSPEED;
        return read_command(file, reading, name, value);
    }
    for (reading->limit = 0; reading->limit < LIMIT_KIND_COUNT; reading->limit++)
        if (IS(limit_names[reading->limit]))
            return value->type == YAML_MAPPING_NODE ? yaml_each_pair(file, value, name, read_limit, reading)
                                                    : set_limit(file, reading, -1, value);
    return read_value(file, reading, name, value);
}

static bool read_target(struct yaml_file *file, const yaml_node_t *node, const struct reading *top,
                        GPtrArray *targets, GHashTable *names) {
    struct target *target = target_new();
    g_ptr_array_add(targets, target);
    g_ptr_array_extend(target->environment, top->target->environment, (GCopyFunc)(void (*)(void))g_strdup,
                       NULL);
    target->directory = g_strdup(top->target->directory);
    target->rounds = top->target->rounds;
    target->timeout_ns = top->target->timeout_ns;
    target->harness = top->target->harness;
    target->gate = top->target->gate;

    struct reading reading = {.target = target, .folder = top->folder, .node = node};
    bool sound = yaml_each_pair(file, node, "each benchmark", read_key, &reading);
    g_autofree char *command_text = reading.command_text;
    if (!sound) return false;
    if (!target->command) return yaml_fail(file, node, "this benchmark has no command");
    replace(&target->name, g_strconcat(target->is_exec ? "exec_harness::" : "",
                                       target->name && *target->name ? target->name : command_text, NULL));
    return g_hash_table_add(names, target->name) ||
           yaml_fail(file, node, "another benchmark is called \"%s\" already", target->name);
}

static bool read_targets(struct yaml_file *file, struct reading *top, GPtrArray *targets) {
    const yaml_node_t *root = yaml_document_get_root_node(&file->document);
    if (root && !yaml_each_pair(file, root, "the file", read_key, top)) return false;
    const yaml_node_t *list = top->benchmarks;
    ptrdiff_t count = list && list->type == YAML_SEQUENCE_NODE
                          ? list->data.sequence.items.top - list->data.sequence.items.start
                          : 0;
    if (!count || count > TARGETS_MAX)
        return yaml_fail(file, list ? list : root,
                         "`benchmarks:` must be a list of 1 to %d entries, each with `- command: ...`",
                         TARGETS_MAX);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (ptrdiff_t i = 0; i < count; i++)
        if (!read_target(file, yaml_document_get_node(&file->document, list->data.sequence.items.start[i]),
                         top, targets, names))
            return false;
    return true;
}

GPtrArray *config_parse(const char *text, size_t size, const char *path, GError **error) {
    struct yaml_file file = {.path = path, .error = error};
    if (!yaml_file_load(&file, text, size)) return NULL;
    g_autofree char *absolute = g_canonicalize_filename(path, NULL), *folder = g_path_get_dirname(absolute);
    struct reading top = {.target = target_new(), .folder = folder, .is_top_level = true};
    top.target->directory = g_strdup(folder);
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func((GDestroyNotify)target_free);
    bool sound = read_targets(&file, &top, targets);
    target_free(top.target);
    yaml_document_delete(&file.document);
    return sound ? g_steal_pointer(&targets) : NULL;
}

GPtrArray *config_read(const char *path, GError **error) {
    g_autofree char *text = NULL;
    size_t size;
    return g_file_get_contents(path, &text, &size, error) ? config_parse(text, size, path, error) : NULL;
}
