#include "symbolizer/elf/split_unit.h"

#include <dwarf.h>

static struct cursor skipping(struct cursor c, uint64_t size) {
    return size <= cursor_left(&c) ? (struct cursor){c.at + size, c.end, c.failed}
                                   : (struct cursor){c.end, c.end, true};
}

/* An attribute's number as it is written. libdw would look for the section that an offset points into. */
static uint64_t raw_number(Dwarf_Attribute *attribute, uint8_t offset_size) {
    if (!attribute) return 0;
    Dwarf_Attribute constant = *attribute;
    constant.code = DW_AT_const_value;
    if (constant.form == DW_FORM_sec_offset) constant.form = offset_size == 8 ? DW_FORM_data8 : DW_FORM_data4;
    Dwarf_Word number;
    return dwarf_formudata(&constant, &number) == 0 ? number : UINT64_MAX;
}

bool split_unit_init(const struct dwarf_image *module, Dwarf_Die *skeleton, const struct dwarf_image *split,
                     struct split_unit *out) {
    struct split_unit unit = {0};
    if (!dwarf_image_find_split_unit(split, dwarf_image_unit_id(skeleton->cu), &unit.die) ||
        dwarf_cu_info(unit.die.cu, &unit.version, NULL, NULL, NULL, NULL, NULL, &unit.offset_size) != 0)
        return false;
    if (dwarf_lowpc(skeleton, &unit.base_address) != 0) unit.base_address = 0;

    Dwarf_Attribute attribute;
    Dwarf_Attribute *base = dwarf_attr(skeleton, DW_AT_addr_base, &attribute);
    if (!base) base = dwarf_attr(skeleton, DW_AT_GNU_addr_base, &attribute);
    unit.addresses = skipping(dwarf_image_section(module, ".debug_addr"), raw_number(base, unit.offset_size));
    if (unit.version < 5) {
        base = dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &attribute);
        unit.range_lists =
            skipping(dwarf_image_section(module, ".debug_ranges"), raw_number(base, unit.offset_size));
    } else {
        unit.range_lists = dwarf_image_section(split, ".debug_rnglists.dwo");
    }
    *out = unit;
    return true;
}

/* 0 if there is none. */
static uint64_t address_at(const struct split_unit *unit, uint64_t index) {
    if (index > UINT32_MAX) return 0;
    struct cursor c = skipping(unit->addresses, index * sizeof(uint64_t));
    return cursor_u64(&c);
}

static void visit_version_4(const struct split_unit *unit, struct cursor c, split_range_visitor *visit,
                            void *context) {
    for (uint64_t base = unit->base_address;;) {
        uint64_t start = cursor_u64(&c), end = cursor_u64(&c);
        if (c.failed || (!start && !end)) return;
        if (start == UINT64_MAX)
            base = end;
        else
            visit(base + start, base + end, context);
    }
}

/* A .dwo file has no relocations, and so none of the entries that hold an address. */
static void visit_version_5(const struct split_unit *unit, struct cursor c, split_range_visitor *visit,
                            void *context) {
    for (uint64_t base = unit->base_address;;) {
        uint64_t kind = cursor_varint(&c);
        uint64_t first = cursor_varint(&c);
        uint64_t second = kind == DW_RLE_base_addressx ? 0 : cursor_varint(&c);
        if (c.failed) return;
        switch (kind) {
        case DW_RLE_base_addressx:
            base = address_at(unit, first);
            break;
        case DW_RLE_startx_endx:
            visit(address_at(unit, first), address_at(unit, second), context);
            break;
        case DW_RLE_startx_length:
            visit(address_at(unit, first), address_at(unit, first) + second, context);
            break;
        case DW_RLE_offset_pair:
            /* The base of discarded code is 0. */
            if (base) visit(base + first, base + second, context);
            break;
        default:
            return;
        }
    }
}

static struct cursor range_list(const struct split_unit *unit, Dwarf_Attribute *ranges) {
    uint64_t number = raw_number(ranges, unit->offset_size);
    if (ranges->form != DW_FORM_rnglistx) return skipping(unit->range_lists, number);
    size_t header_size = unit->offset_size == 8 ? 20 : 12;
    struct cursor table = skipping(unit->range_lists, header_size);
    struct cursor entry = skipping(table, MIN(number, UINT32_MAX) * unit->offset_size);
    if (cursor_left(&entry) < unit->offset_size) return cursor_over(NULL, 0);
    uint64_t offset = 0;
    memcpy(&offset, entry.at, MIN(unit->offset_size, sizeof offset));
    return skipping(table, offset);
}

static bool is_address_index(unsigned form) {
    return form == DW_FORM_GNU_addr_index || form == DW_FORM_addrx ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

void split_unit_visit_ranges(const struct split_unit *unit, Dwarf_Die *die, split_range_visitor *visit,
                             void *context) {
    Dwarf_Attribute ranges, low, high;
    if (dwarf_attr(die, DW_AT_ranges, &ranges)) {
        (unit->version < 5 ? visit_version_4 : visit_version_5)(unit, range_list(unit, &ranges), visit,
                                                                context);
    } else if (dwarf_attr(die, DW_AT_low_pc, &low) && is_address_index(low.form) &&
               dwarf_attr(die, DW_AT_high_pc, &high)) {
        uint64_t start = address_at(unit, raw_number(&low, unit->offset_size));
        uint64_t number = raw_number(&high, unit->offset_size);
        visit(start, is_address_index(high.form) ? address_at(unit, number) : start + number, context);
    }
}
