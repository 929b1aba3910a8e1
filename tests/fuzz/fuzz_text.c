/* What people type (sizes, durations, settings), and the names of functions. */
#include "common/settings.h"
#include "common/units.h"
#include "symbolizer/report/escape.h"
#include "symbolizer/symbols/demangle.h"
#include "symbolizer/symbols/native.h"
#include "tests/fuzz/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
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
    g_assert(g_utf8_validate(terminal, -1, NULL) && !strpbrk(terminal, "\033\r\n"));
    g_assert(g_utf8_validate(xml, -1, NULL) && !strpbrk(xml, "<\""));
    g_assert(g_utf8_validate(folded, -1, NULL) && !strpbrk(folded, ";\n"));
    return 0;
}
