#include "preload/runtimes/jvm/hotspot_flags.h"

#include <stdint.h>
#include <string.h>

/* Both tables end with an entry that has no type name. The rest are offsets into an entry. */
struct tables {
    uint64_t fields, field_stride, field_type, field_name, field_offset, field_address;
    uint64_t types, type_stride, type_name, type_size;
};

static uint64_t word_at(uint64_t address) { return *(const uint64_t *)address; }

static bool is_text(uint64_t address, const char *text) {
    return word_at(address) && !strcmp((const char *)word_at(address), text);
}

/* Java 11 renamed it. */
static bool is_flag_type(uint64_t address) { return is_text(address, "JVMFlag") || is_text(address, "Flag"); }

static bool find_tables(void *(*find)(void *, const char *), void *library, struct tables *tables) {
    const struct {
        const char *symbol;
        uint64_t *value;
    } exports[] = {
        {"gHotSpotVMStructs", &tables->fields},
        {"gHotSpotVMStructEntryArrayStride", &tables->field_stride},
        {"gHotSpotVMStructEntryTypeNameOffset", &tables->field_type},
        {"gHotSpotVMStructEntryFieldNameOffset", &tables->field_name},
        {"gHotSpotVMStructEntryOffsetOffset", &tables->field_offset},
        {"gHotSpotVMStructEntryAddressOffset", &tables->field_address},
        {"gHotSpotVMTypes", &tables->types},
        {"gHotSpotVMTypeEntryArrayStride", &tables->type_stride},
        {"gHotSpotVMTypeEntryTypeNameOffset", &tables->type_name},
        {"gHotSpotVMTypeEntrySizeOffset", &tables->type_size},
    };
    for (size_t i = 0; i < sizeof exports / sizeof *exports; i++) {
        const uint64_t *value = find(library, exports[i].symbol);
        if (!value) return false;
        *exports[i].value = *value;
    }
    return tables->fields && tables->field_stride && tables->types && tables->type_stride;
}

/* The entry for a field of the flags' type, or 0. */
static uint64_t flag_field(const struct tables *tables, const char *name) {
    for (uint64_t at = tables->fields; word_at(at + tables->field_type); at += tables->field_stride)
        if (is_flag_type(at + tables->field_type) && is_text(at + tables->field_name, name)) return at;
    return 0;
}

static uint64_t flag_size(const struct tables *tables) {
    for (uint64_t at = tables->types; word_at(at + tables->type_name); at += tables->type_stride)
        if (is_flag_type(at + tables->type_name)) return word_at(at + tables->type_size);
    return 0;
}

bool *hotspot_flag(void *(*find)(void *library, const char *symbol), void *library, const char *name) {
    struct tables tables;
    if (!find_tables(find, library, &tables)) return NULL;
    uint64_t all = flag_field(&tables, "flags"), count = flag_field(&tables, "numFlags");
    uint64_t label = flag_field(&tables, "_name"), value = flag_field(&tables, "_addr"),
             size = flag_size(&tables);
    if (!all || !count || !label || !value || !size) return NULL;
    uint64_t flag = word_at(word_at(all + tables.field_address));
    for (uint64_t left = word_at(word_at(count + tables.field_address)); flag && left; left--, flag += size)
        if (is_text(flag + word_at(label + tables.field_offset), name))
            return (bool *)word_at(flag + word_at(value + tables.field_offset));
    return NULL;
}
