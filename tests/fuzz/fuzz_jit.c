/* A jitdump, a perf map or both, and the names and unwind data in them. */
#include <elf.h>

#include "symbolizer/jit/jit_code.h"
#include "symbolizer/runtimes/node/jit_name.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/unwind_probe.h"

enum { SYMBOLS_PROBED = 32 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct jit_code *code = jit_code_new(EM_X86_64);
    jit_code_add_jitdump(code, data, size);
    jit_code_add_perf_map(code, data, size);
    jit_code_finish(code);
    const GPtrArray *symbols = jit_code_symbols(code);
    for (guint i = 0; i < MIN(symbols->len, SYMBOLS_PROBED); i++) {
        const struct jit_symbol *symbol = symbols->pdata[i];
        uint64_t address = symbol->start + symbol->size / 2, time = (uint64_t)i * 100;
        struct jit_lookup found = jit_code_find(code, address, time);
        g_assert(found.from <= time && time < found.until);
        g_assert(!found.symbol || address - found.symbol->start < found.symbol->size);
        unwind_probe(jit_code_cfi(code, symbol), address);
        struct jit_name name;
        jit_name_init(&name, symbol->name);
        jit_name_deinit(&name);
    }
    jit_code_free(code);
    return 0;
}
