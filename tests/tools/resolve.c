/*
 * resolve PROFILE FILE: stores an ELF file in a profile folder, and names the hexadecimal addresses on stdin.
 * Each gives a line `name<TAB>file<TAB>line` for each frame, outermost first, and then an empty line.
 */
#include <stdio.h>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/symbols/native.h"

static void print_frames(struct module *module, uint64_t address) {
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct native_frame));
    native_frames_at(module, address, frames);
    for (size_t i = 0; i < frames->len; i++) {
        const struct native_frame *frame = &g_array_index(frames, struct native_frame, i);
        printf("%s\t%s\t%u\n", frame->name, frame->file ? frame->file : "", frame->line);
    }
    putchar('\n');
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: resolve PROFILE FILE < ADDRESSES\n", stderr);
        return 2;
    }
    g_autoptr(ElfFile) file = elf_file_open(argv[2]);
    if (!file) {
        fprintf(stderr, "resolve: %s is not a readable ELF file\n", argv[2]);
        return 1;
    }
    struct module_store *store = module_store_new(argv[1], NULL);
    struct module *module = module_store_get(store, argv[2], &file->identity);
    bool stored = module_harvest(module);
    if (!stored) fprintf(stderr, "resolve: cannot store %s in %s\n", argv[2], argv[1]);
    for (char line[64]; stored && fgets(line, sizeof line, stdin);)
        print_frames(module, g_ascii_strtoull(line, NULL, 16));
    module_store_free(store);
    return stored ? 0 : 1;
}
