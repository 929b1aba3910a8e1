#include "symbolizer/elf/elf_wrapper.h"

#include <pthread.h>

static size_t aligned(size_t size) { return (size + 7) & ~(size_t)7; }

static Elf64_Ehdr file_header(uint16_t machine, size_t section_count) {
    return (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shoff = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (uint16_t)section_count,
        .e_shstrndx = (uint16_t)(section_count - 1),
    };
}

/* The order is: file header, section headers, section names, sections. */
static void *build_image(uint16_t machine, struct loose_section *sections, size_t count, size_t *size) {
    size_t names_at = sizeof(Elf64_Ehdr) + (count + 2) * sizeof(Elf64_Shdr), names_size = 1, data_size = 0;
    for (size_t i = 0; i < count; i++) {
        names_size += strlen(sections[i].name) + 1;
        data_size += aligned(g_bytes_get_size(sections[i].bytes));
    }
    size_t data_at = aligned(names_at + names_size);
    char *image = g_try_malloc0(data_at + data_size);
    if (!image) return NULL;
    *size = data_at + data_size;

    *(Elf64_Ehdr *)image = file_header(machine, count + 2);
    Elf64_Shdr *headers = (Elf64_Shdr *)(image + sizeof(Elf64_Ehdr));
    headers[count + 1] = (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = names_at, .sh_size = names_size};
    char *names = image + names_at, *name = names + 1;
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GBytes) bytes = g_steal_pointer(&sections[i].bytes);
        size_t length = g_bytes_get_size(bytes);
        headers[i + 1] = (Elf64_Shdr){.sh_name = (uint32_t)(name - names),
                                      .sh_type = SHT_PROGBITS,
                                      .sh_flags = sections[i].flags,
                                      .sh_offset = data_at,
                                      .sh_size = length,
                                      .sh_addralign = 8};
        name = stpcpy(name, sections[i].name) + 1;
        if (length) memcpy(image + data_at, g_bytes_get_data(bytes, NULL), length);
        data_at += aligned(length);
    }
    return image;
}

static void start_libelf(void) { elf_version(EV_CURRENT); }

struct elf_wrapper *elf_wrapper_new(uint16_t machine, struct loose_section *sections, size_t count) {
    size_t size = 0;
    g_autofree void *image = build_image(machine, sections, count, &size);
    for (size_t i = 0; i < count; i++) g_clear_pointer(&sections[i].bytes, g_bytes_unref);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    Elf *elf = image ? elf_memory(image, size) : NULL;
    if (!elf) return NULL;
    struct elf_wrapper *wrapper = g_new(struct elf_wrapper, 1);
    *wrapper = (struct elf_wrapper){elf, g_steal_pointer(&image)};
    return wrapper;
}

void elf_wrapper_free(struct elf_wrapper *wrapper) {
    elf_end(wrapper->elf);
    g_free(wrapper->image);
    g_free(wrapper);
}
