/* What people type (sizes, durations, settings), the names of functions, and source maps. */
#include "base/escape.h"
#include "common/runtimes/node/source_map_text.h"
#include "common/settings.h"
#include "common/units.h"
#include "symbolizer/runtimes/node/original_function.h"
#include "symbolizer/runtimes/node/script_text.h"
#include "symbolizer/runtimes/runtimes.h"
#include "symbolizer/symbols/demangle.h"
#include "symbolizer/symbols/native.h"
#include "tests/fuzz/scratch.h"

static void apply_as_source_map(const char *text) {
    g_autofree char *url = g_strdup(text), *stripped = g_strdup(text), *script = g_utf8_make_valid(text, -1);
    g_assert(data_url_decode(url, strlen(url)) <= strlen(text));
    size_t size = source_map_strip(stripped, strlen(stripped));
    g_assert(!memchr(stripped, '\n', size));
    json_auto_t *json = json_loadb(stripped, size, SOURCE_MAP_JSON_FLAGS, NULL);
    if (!json)
        json = json_pack("{s:s?, s:[s], s:[s]}", "mappings", text, "sources", "/a.ts", "names", "grow");
    struct source_map *map = source_map_new(json, "/");

    g_free(script_text_link(script, strlen(script)));
    script_text_fit(script, strlen(script), &(struct script){.length = 40, .lines = {0, 0, 1, 9, 2}});
    json_auto_t *classes = script_text_classes(script, strlen(script));
    static const char *const functions[] = {"JS:~ /a.js:1:1", "JS:~g /a.js:1:11", "JS:~g /a.js:1:20",
                                            "JS:*grow /a.js:2:3", "LazyCompile:~grow /a.js:2"};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        struct jit_name name;
        jit_name_init(&name, functions[i]);
        original_function(map, classes, &name);
        g_assert(*name.function && name.file);
        jit_name_deinit(&name);
    }
    source_map_free(map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    apply_as_source_map(text);
    uint64_t value;
    parse_size(text, &value);
    parse_duration(text, &value);
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        g_autofree char *assignment = g_strconcat(setting->variable, "=", text, NULL);
        struct settings settings = settings_read((char *[]){text, assignment, NULL}, NULL);
        g_assert(settings_output(&settings));
    }

    g_autofree char *name = demangle(text), *shortened = native_name_shorten(name);
    g_autofree char *terminal = escape_terminal(text, size / 2 + 4), *xml = escape_xml(text, ESCAPE_WHOLE);
    g_autofree char *folded = escape_folded(text);
    g_assert(shortened);
    g_free(runtimes_rename_native(name));
    g_assert(g_utf8_validate(terminal, -1, NULL) && !strpbrk(terminal, "\033\r\n"));
    g_assert(g_utf8_validate(xml, -1, NULL) && !strpbrk(xml, "<\""));
    g_assert(g_utf8_validate(folded, -1, NULL) && !strpbrk(folded, ";\n"));
    return 0;
}
