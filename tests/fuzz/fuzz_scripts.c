/* What the preload records of a script: the table of lines for its code, and its record. */
#include <elf.h>

#include "symbolizer/runtimes/node/scripts.h"
#include "tests/fuzz/scratch.h"

enum { OUTER = 0x1000, INNER = 0x2000, CODE_BYTES = 200, PROBE_STRIDE = 13 };

static void read_as_lines(struct metadata_bytes text) {
    struct jit_code *code = jit_code_new(EM_X86_64);
    jit_code_add_load(code, (struct jit_symbol){OUTER, CODE_BYTES, "outer", NULL}, 1);
    jit_code_add_load(code, (struct jit_symbol){INNER, CODE_BYTES, "inner", NULL}, 1);
    jit_code_finish(code);
    struct code_lines *lines = code_lines_new();
    code_lines_begin(lines, code);
    code_lines_add(lines, &(struct metadata){.text = text, .lines = {OUTER, 2, 0, true}});
    struct needed_code *needed = needed_code_new(0, 10);
    code_lines_list_inlined(lines, needed);
    const struct jit_symbol *outer = jit_code_find(code, OUTER, 2).symbol;
    for (uint32_t offset = 0; offset < CODE_BYTES; offset += PROBE_STRIDE) {
        g_autoptr(GArray) places = code_lines_find(lines, outer, OUTER + offset, offset % 2 * offset);
        g_assert(places->len);
    }
    needed_code_free(needed);
    code_lines_free(lines);
    jit_code_free(code);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *terminated = g_malloc0(size + 1);
    if (size) memcpy(terminated, data, size);
    struct metadata_bytes text = {terminated, size};
    read_as_lines(text);
    struct scripts *scripts = scripts_new();
    scripts_add_metadata(scripts, &(struct metadata){METADATA_SCRIPT, .text = text, .script = {1, size}});
    scripts_add_metadata(scripts, &(struct metadata){METADATA_CODE_PLACES, .text = text});
    g_assert(scripts_all(scripts)->len <= 1);
    scripts_free(scripts);
    return 0;
}
