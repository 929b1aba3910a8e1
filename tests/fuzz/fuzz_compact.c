/* A jitdump or a perf map, through its compact form and through the reader that keeps only what is needed. */
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbolizer/jit/thin.h"
#include "tests/fuzz/scratch.h"

enum { NEEDED_ADDRESS = 0x900008, LAST_NS = 1000 };

static void read_thinly(struct jit_file dump, struct jit_file map) {
    struct needed_code *needed = needed_code_new(0, LAST_NS);
    needed_code_add(needed, NEEDED_ADDRESS, LAST_NS);
    struct jit_code *code = jit_code_new(EM_X86_64);
    jit_code_add_thinly(code, EM_X86_64, dump, map, needed);
    jit_code_finish(code);
    const struct jit_symbol *found = jit_code_find(code, NEEDED_ADDRESS, LAST_NS).symbol;
    g_assert(!found || NEEDED_ADDRESS - found->start < found->size);
    jit_code_free(code);
    needed_code_free(needed);
}

static int file_of(const uint8_t *data, size_t size) {
    int fd = memfd_create("input", 0);
    g_assert(pwrite(fd, data, size, 0) == (ssize_t)size);
    return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int dump = file_of(data, size), map = file_of(data, size), compact = file_of(data, 0);
    g_assert(jit_file_compact(dump, true, compact));
    read_thinly((struct jit_file){compact, true}, (struct jit_file){map, false});
    read_thinly((struct jit_file){dump, false}, (struct jit_file){map, true});
    close(dump);
    close(map);
    close(compact);
    return 0;
}
