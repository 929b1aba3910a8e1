#include "symbolizer/elf/dwarf_image.h"

#include <dwarf.h>

#include "symbolizer/elf/line_program.h"

/* libdw reads a string up to its NUL, wherever that is. */
static bool is_usable(const struct loose_section *section) {
    size_t size = 0;
    const char *data = section->bytes ? g_bytes_get_data(section->bytes, &size) : NULL;
    bool holds_strings =
        g_str_has_suffix(section->name, "_str") || g_str_has_suffix(section->name, "_str.dwo");
    return size && !(holds_strings && data[size - 1]);
}

struct dwarf_image *dwarf_image_new(uint16_t machine, struct loose_section *sections, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_usable(&sections[i]))
            sections[kept++] = sections[i];
        else
            g_bytes_unref(sections[i].bytes);
    }
    struct elf_wrapper *wrapper = elf_wrapper_new(machine, sections, kept);
    if (!wrapper) return NULL;
    g_autoptr(DwarfImage) image = g_new(struct dwarf_image, 1);
    *image = (struct dwarf_image){wrapper, dwarf_begin_elf(wrapper->elf, DWARF_C_READ, NULL)};
    return image->dwarf ? g_steal_pointer(&image) : NULL;
}

void dwarf_image_free(struct dwarf_image *image) {
    dwarf_end(image->dwarf);
    elf_wrapper_free(image->wrapper);
    g_free(image);
}

struct cursor dwarf_image_section(const struct dwarf_image *image, const char *name) {
    Elf *elf = image->wrapper->elf;
    size_t names = elf64_getehdr(elf)->e_shstrndx;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (!g_strcmp0(elf_strptr(elf, names, header->sh_name), name))
            return cursor_over((const uint8_t *)image->wrapper->image + header->sh_offset, header->sh_size);
    }
    return cursor_over(NULL, 0);
}

void dwarf_image_prepare_lines(struct dwarf_image *image, Dwarf_Die *unit) {
    struct cursor lines = dwarf_image_section(image, ".debug_line");
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    /* libdw reads the wrapper's own bytes, which may be changed. */
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) == 0 &&
        offset < cursor_left(&lines))
        line_program_move_discarded((uint8_t *)lines.at + offset, cursor_left(&lines) - offset);
}

uint64_t dwarf_image_unit_id(Dwarf_CU *unit) {
    uint64_t id;
    return dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 ? id : 0;
}

bool dwarf_image_find_split_unit(const struct dwarf_image *image, uint64_t id, Dwarf_Die *out) {
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(image->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;) {
        if (type != DW_UT_split_compile || dwarf_image_unit_id(unit) != id) continue;
        *out = die;
        return true;
    }
    return false;
}
