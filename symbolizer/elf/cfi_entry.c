#include "symbolizer/elf/cfi_entry.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum { FORMAT_MASK = 0x0f, APPLICATION_MASK = 0xf0 };

static struct cursor cursor_between(const uint8_t *start, const uint8_t *end) {
    return cursor_over(start, end > start ? (size_t)(end - start) : 0);
}

static bool read_record(const struct cfi_section *section, uint64_t offset, uint64_t *next,
                        Dwarf_CFI_Entry *record) {
    static const unsigned char ident[EI_NIDENT] = {[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB};
    Elf_Data data = {.d_buf = (void *)section->data, .d_size = section->size};
    Dwarf_Off after = 0;
    bool read = offset < section->size &&
                dwarf_next_cfi(ident, &data, section->is_eh_frame, offset, &after, record) == 0;
    *next = after > offset && after < section->size ? after : section->size;
    return read;
}

static uint64_t read_encoded(struct cursor *c, uint8_t encoding) {
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(c);
    case DW_EH_PE_udata4:
        return cursor_u32(c);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(c);
    case DW_EH_PE_udata2:
        return cursor_u16(c);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)cursor_u16(c);
    case DW_EH_PE_uleb128:
        return cursor_varint(c);
    default:
        cursor_fail(c);
        return 0;
    }
}

static bool read_augmentation(const Dwarf_CIE *cie, uint8_t *address_encoding, bool *signal_frame) {
    struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        switch (*letter) {
        case 'R':
            *address_encoding = cursor_u8(&data);
            break;
        case 'S':
            *signal_frame = true;
            break;
        case 'L':
            cursor_u8(&data);
            break;
        case 'P':
            read_encoded(&data, cursor_u8(&data));
            break;
        case 'z':
        case 'B': /* aarch64's pointer-authentication key and memory tagging carry no data */
        case 'G':
            break;
        default:
            return false;
        }
    }
    return !data.failed;
}

bool cfi_entry_read(const struct cfi_section *section, uint64_t offset, uint64_t *next,
                    struct cfi_entry *entry) {
    Dwarf_CFI_Entry record, parent;
    uint64_t after_parent;
    if (!read_record(section, offset, next, &record) || dwarf_cfi_cie_p(&record)) return false;
    if (!read_record(section, record.fde.CIE_pointer, &after_parent, &parent) || !dwarf_cfi_cie_p(&parent))
        return false;

    const Dwarf_CIE *cie = &parent.cie;
    struct cfi_entry found = {
        .code_alignment = cie->code_alignment_factor,
        .data_alignment = cie->data_alignment_factor,
        .return_register = cie->return_address_register,
        .initial_instructions = cursor_between(cie->initial_instructions, cie->initial_instructions_end),
    };
    uint8_t encoding = DW_EH_PE_absptr;
    if (!read_augmentation(cie, &encoding, &found.signal_frame)) return false;

    struct cursor fde = cursor_between(record.fde.start, record.fde.end);
    found.start = read_encoded(&fde, encoding);
    if ((encoding & APPLICATION_MASK) == DW_EH_PE_pcrel)
        found.start += section->address + (uint64_t)(record.fde.start - section->data);
    else if (encoding & APPLICATION_MASK)
        return false;
    found.size = read_encoded(&fde, encoding);
    if (cie->augmentation[0] == 'z') cursor_take(&fde, cursor_varint(&fde));
    if (fde.failed || found.size == 0 || found.size > UINT64_MAX - found.start) return false;

    found.instructions = fde;
    *entry = found;
    return true;
}
