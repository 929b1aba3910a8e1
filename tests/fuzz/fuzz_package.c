/* A package of split DWARF (.dwp), and the form in which a profile keeps such units. */
#include "symbolizer/elf/split_package.h"
#include "symbolizer/store/external_dwarf.h"
#include "tests/fuzz/scratch.h"

enum { INDEX_HEADER_BYTES = 16, SLOTS_PROBED = 16 };

/* The ids come from the package's own index, since no search would find one. */
static void read_as_package(GBytes *bytes) {
    g_autoptr(Source) source = source_of_bytes(bytes);
    g_autoptr(ElfFile) file = elf_file_parse(source);
    g_autoptr(SplitPackage) package = file ? split_package_new(file) : NULL;
    const Elf64_Shdr *index = package ? elf_file_section(file, ".debug_cu_index") : NULL;
    if (!index) return;
    struct cursor ids = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    cursor_take(&ids, index->sh_offset + INDEX_HEADER_BYTES);
    for (int slot = 0; slot < SLOTS_PROBED; slot++) {
        GBytes *sections[SPLIT_SECTION_COUNT];
        if (!split_package_read(package, cursor_u64(&ids), sections)) continue;
        for (int i = 0; i < SPLIT_SECTION_COUNT; i++) g_bytes_unref(sections[i]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    read_as_package(bytes);
    struct external_dwarf *stored = external_dwarf_parse(bytes, EM_X86_64);
    struct cursor first = cursor_over(data, size);
    external_dwarf_dwz_file(stored);
    external_dwarf_split_file(stored, cursor_u64(&first));
    external_dwarf_free(stored);
    return 0;
}
