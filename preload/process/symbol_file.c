#include "preload/process/symbol_file.h"

#include <limits.h>

#include "common/module_key.h"
#include "common/text.h"
#include "preload/process/isolated_call.h"
#include "preload/process/process.h"
#include "preload/process/symbols.h"

enum { COMPARED_BYTES = 1024 };

struct image {
    struct range mapping;
    struct module_identity identity;
};

static bool map_file(const char *path, struct image *out) {
    int fd = sys_open(path, O_RDONLY | O_NONBLOCK);
    if (fd < 0) return false;
    struct image image = {0};
    void *data =
        module_identity_read(fd, &image.identity)
            ? sys_mapping(SYS_CALL(SYS_mmap, 0, image.identity.file_size, PROT_READ, MAP_PRIVATE, fd, 0))
            : NULL;
    sys_close(fd);
    image.mapping = (struct range){(uint64_t)data, image.identity.file_size};
    if (data) *out = image;
    return data != NULL;
}

static void unmap(struct range mapping) { sys_munmap((void *)mapping.start, mapping.size); }

/* NULL unless the file holds all of it. */
static const void *part_of(const struct image *image, uint64_t offset, uint64_t size) {
    return offset <= image->mapping.size && size <= image->mapping.size - offset
               ? (const void *)(image->mapping.start + offset)
               : NULL;
}

static const Elf64_Ehdr *header_of(const struct image *image) {
    return (const Elf64_Ehdr *)image->mapping.start;
}

static const Elf64_Shdr *section_at(const struct image *image, size_t index) {
    const Elf64_Ehdr *header = header_of(image);
    return index < header->e_shnum
               ? part_of(image, header->e_shoff + index * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr))
               : NULL;
}

/* NULL unless it is all there, and ends in a NUL. */
static const char *strings_of(const struct image *image, const Elf64_Shdr *section) {
    const char *strings =
        section && section->sh_size ? part_of(image, section->sh_offset, section->sh_size) : NULL;
    return strings && !strings[section->sh_size - 1] ? strings : NULL;
}

static bool find_table(const struct image *image, uint32_t type, struct symbol_file *out) {
    const Elf64_Shdr *section;
    for (size_t i = 0; (section = section_at(image, i)); i++) {
        if (section->sh_type != type) continue;
        const Elf64_Shdr *names = section_at(image, section->sh_link);
        if (!(out->symbols = part_of(image, section->sh_offset, section->sh_size)) ||
            !(out->names = strings_of(image, names)))
            break;
        out->mapping = image->mapping;
        out->count = section->sh_size / sizeof(Elf64_Sym);
        out->names_size = names->sh_size;
        return true;
    }
    return false;
}

static const char *find_debug_link(const struct image *image) {
    const Elf64_Shdr *names = section_at(image, header_of(image)->e_shstrndx), *section;
    const char *strings = strings_of(image, names);
    for (size_t i = 0; strings && (section = section_at(image, i)); i++) {
        if (section->sh_name >= names->sh_size || strcmp(strings + section->sh_name, ".gnu_debuglink") != 0)
            continue;
        const char *link = part_of(image, section->sh_offset, section->sh_size);
        return link && memchr(link, 0, section->sh_size) ? link : NULL;
    }
    return NULL;
}

/* The addresses of another build would be patched blindly, so only a build id will do as proof. */
static bool try_debug_file(const char *path, const struct module_identity *wanted, struct symbol_file *out) {
    struct image image;
    if (!wanted->build_id_size || !map_file(path, &image)) return false;
    bool is_found = image.identity.build_id_size == wanted->build_id_size &&
                    !memcmp(image.identity.build_id, wanted->build_id, wanted->build_id_size) &&
                    find_table(&image, SHT_SYMTAB, out);
    if (!is_found) unmap(image.mapping);
    return is_found;
}

static bool find_debug_table(const char *original, const struct image *image, struct symbol_file *out) {
    char buffer[PATH_MAX];
    struct text path = text_over(buffer, sizeof buffer);
    text_add(&path, "/usr/lib/debug/.build-id/");
    for (size_t i = 0; i < image->identity.build_id_size; i++) {
        text_add(&path, i == 1 ? "/" : "", image->identity.build_id[i] < 16 ? "0" : "");
        text_add_number(&path, image->identity.build_id[i], 16);
    }
    text_add(&path, ".debug");
    if (try_debug_file(buffer, &image->identity, out)) return true;
    const char *link = find_debug_link(image), *slash = strrchr(original, '/');
    for (int place = 0; link && slash && place < 3; place++) {
        path = text_over(buffer, sizeof buffer);
        text_add(&path, place == 2 ? "/usr/lib/debug" : "");
        text_add_bytes(&path, original, (size_t)(slash + 1 - original));
        text_add(&path, place == 1 ? ".debug/" : "", link);
        if (try_debug_file(buffer, &image->identity, out)) return true;
    }
    return false;
}

/* The start of a file holds its headers and its build id, and is loaded as it is. */
static bool find_code(const struct image *image, const struct link_map *object, struct range *out) {
    const Elf64_Ehdr *header = header_of(image);
    const Elf64_Phdr *segments = part_of(image, header->e_phoff, header->e_phnum * sizeof *segments);
    struct range code = {0};
    bool is_loaded = false;
    for (const Elf64_Phdr *segment = segments; segments && segment < segments + header->e_phnum; segment++) {
        uint64_t start = object->l_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD) continue;
        if (!segment->p_offset && part_of(image, 0, COMPARED_BYTES) && address_is_readable(start))
            is_loaded = !memcmp((const void *)start, header,
                                segment->p_filesz < COMPARED_BYTES ? segment->p_filesz : COMPARED_BYTES);
        if (!(segment->p_flags & PF_X)) continue;
        if (!code.size) code.start = start;
        code.size = start + segment->p_memsz - code.start;
    }
    *out = code;
    return is_loaded;
}

struct request {
    const struct link_map *object;
    struct symbol_file *out;
};

static int open_table(void *data) {
    const struct request *request = data;
    char path[PATH_MAX] = "";
    bool is_program = request->object == loaded_objects();
    if (is_program) SYS_CALL(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1);
    const char *name = is_program ? path : request->object->l_name;
    struct image image;
    if (!map_file(is_program ? "/proc/self/exe" : name, &image)) return -1;
    bool is_found =
        find_code(&image, request->object, &request->out->code) &&
        (find_table(&image, SHT_SYMTAB, request->out) || find_debug_table(name, &image, request->out) ||
         find_table(&image, SHT_DYNSYM, request->out));
    if (!is_found || request->out->mapping.start != image.mapping.start) unmap(image.mapping);
    return is_found ? 0 : -1;
}

bool symbol_file_open(const struct link_map *object, struct symbol_file *out) {
    return !isolated_call(open_table, &(struct request){object, out});
}

void symbol_file_close(struct symbol_file *file) { unmap(file->mapping); }

const char *symbol_file_name(const struct symbol_file *file, const Elf64_Sym *symbol) {
    return symbol->st_shndx != SHN_UNDEF && symbol->st_name < file->names_size ? file->names + symbol->st_name
                                                                               : NULL;
}
