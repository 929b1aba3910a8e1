/* Benchmark configs, and results files on their way through each format of a comparison. */
#include <stdio.h>

#include "runner/bench/config.h"
#include "runner/compare/formats.h"
#include "tests/fuzz/scratch.h"

static void check_config(const char *text, size_t size) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) targets = config_parse(text, size, "memtrack.yml", &error);
    g_assert(targets ? !error : g_str_has_prefix(error->message, "memtrack.yml"));
    for (guint i = 0; targets && i < targets->len; i++) {
        const struct target *target = targets->pdata[i];
        g_assert(*target->name && target->command[0] && g_path_is_absolute(target->directory));
    }
}

static void check_formats(const GPtrArray *base, const GPtrArray *head) {
    static void (*const writers[])(const void *, FILE *) = {comparison_text, comparison_markdown,
                                                            comparison_json, comparison_html};
    struct comparison comparison;
    comparison_init(&comparison, base, head, &(struct gate){0});
    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
        char *text = NULL;
        size_t size = 0;
        FILE *out = open_memstream(&text, &size);
        writers[i](&comparison, out);
        fclose(out);
        g_assert(size > 1 && g_utf8_validate(text, (gssize)size, NULL) && !strchr(text, '\033'));
        g_assert(writers[i] != comparison_html || !strstr(text, "<script"));
        free(text);
    }
    comparison_deinit(&comparison);
}

static void check_results(const char *text, size_t size) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) results = results_parse(text, size, "results.json", &error);
    g_assert(!results != !error);
    if (!results) return;
    g_autoptr(GPtrArray) other = results_new();
    for (guint i = 0; i < results->len; i += 2)
        g_ptr_array_add(other, benchmark_new(((struct benchmark *)results->pdata[i])->name));
    check_formats(other, results);
    check_formats(results, other);
    check_formats(results, results);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *text = size ? (const char *)data : "";
    check_config(text, size);
    check_results(text, size);
    return 0;
}
