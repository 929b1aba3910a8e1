/* An ELF file or a stored module, with its symbols, DWARF and CFI. */
#include "symbolizer/store/harvest.h"
#include "symbolizer/store/stored.h"
#include "symbolizer/symbols/native.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/unwind_probe.h"

enum { PROBES = 24, PROBE_STRIDE = 11 };

static void probe(const char *profile, const struct contents *contents) {
    struct module_store *store = module_store_new(profile, NULL);
    struct module *module = module_store_get(store, "/module", &contents->identity);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct native_frame));
    for (guint i = 0; i < MIN(contents->segments->len, 4); i++) {
        uint64_t address, offset = g_array_index(contents->segments, struct load_segment, i).offset;
        if (!module_address_at(module, offset, &address)) continue;
        for (int n = 0; n < PROBES; n++, address += PROBE_STRIDE) {
            native_frames_at(module, address, frames);
            unwind_probe(module_cfi(module), address);
        }
    }
    for (guint i = 0; i < MIN(frames->len, PROBES); i++)
        g_free(native_name_shorten(g_array_index(frames, struct native_frame, i).name));
    module_problem(module);
    module_store_free(store);
}

static void try_stored(const char *folder, GBytes *bytes) {
    g_autoptr(Source) source = source_of_bytes(bytes);
    g_autoptr(Contents) contents = stored_parse(source);
    if (!contents) return;
    char key[MODULE_KEY_SIZE];
    module_key("module", &contents->identity, key);
    g_autofree char *name = g_build_filename(MODULES_FOLDER, key, NULL);
    scratch_write(name, 0, g_bytes_get_data(bytes, NULL), source->size);
    probe(folder, contents);
}

static void try_elf(const char *folder, const uint8_t *data, size_t size) {
    scratch_write("module", 0, data, size);
    g_autoptr(Source) source = source_open("/module");
    g_autoptr(ElfFile) file = elf_file_parse(source);
    if (!file) return;
    g_autoptr(Contents) contents = harvest_contents(file, NULL, NULL, 0);
    /* Storing is slow, so most inputs get a profile folder that cannot be written. */
    g_autofree char *profile = g_build_filename(folder, size % 8 == 1 ? "" : "missing", NULL);
    probe(profile, contents);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *folder = scratch_reset();
    struct module_identity identity;
    module_identity_of_image(data, size, &identity);
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    try_stored(folder, bytes);
    try_elf(folder, data, size);
    return 0;
}
