#include "symbolizer/symbols/dwarf_shape.h"

#include <dwarf.h>

enum { LINKS_MAX = 16, CHILDREN_MAX = 16, SIZE_BYTES = 8, PARAMETERS_MAX = 3 };

/* libdw 0.188 looks for the target of DWARF 5's form in the file itself, but follows GNU's older one. */
static bool follow(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute, *reference = dwarf_attr(die, name, &attribute);
    if (reference && reference->form == DW_FORM_ref_sup4) reference->form = DW_FORM_GNU_ref_alt;
    return dwarf_formref_die(reference, die) != NULL;
}

bool dwarf_go_to_origin(Dwarf_Die *die) {
    return follow(die,
                  dwarf_hasattr(die, DW_AT_abstract_origin) ? DW_AT_abstract_origin : DW_AT_specification);
}

/* Goes to the DIE's type, through typedefs and qualifiers, and returns its tag; 0 for `void`. */
static int go_to_type(Dwarf_Die *die) {
    for (int link = 0; link < LINKS_MAX && follow(die, DW_AT_type); link++) {
        int tag = dwarf_tag(die);
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type) return tag;
    }
    return 0;
}

/* An integer as wide as size_t among few parameters, or any as the only one. More mean other work. */
static bool takes_size(Dwarf_Die *function) {
    int parameters = 0, numbers = 0, sizes = 0;
    Dwarf_Die child;
    bool more = dwarf_child(function, &child) == 0;
    for (int i = 0; more && i < CHILDREN_MAX; i++, more = dwarf_siblingof(&child, &child) == 0) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter) continue;
        parameters++;
        Dwarf_Die type = child;
        if (go_to_type(&type) != DW_TAG_base_type) continue;
        sizes += dwarf_bytesize(&type) == SIZE_BYTES;
        numbers++;
    }
    return parameters == 1 ? numbers : sizes && parameters <= PARAMETERS_MAX;
}

enum function_shape dwarf_function_shape(const Dwarf_Die *function) {
    Dwarf_Die declared = *function;
    for (int link = 0; link < LINKS_MAX && !dwarf_hasattr(&declared, DW_AT_type); link++)
        if (!dwarf_go_to_origin(&declared)) break;
    /* `-g1` describes functions without their types. */
    if (!dwarf_hasattr(&declared, DW_AT_type))
        return dwarf_hasattr(&declared, DW_AT_prototyped) || takes_size(&declared) ? SHAPE_OTHER
                                                                                   : SHAPE_UNKNOWN;
    Dwarf_Die type = declared;
    if (go_to_type(&type) != DW_TAG_pointer_type) return SHAPE_OTHER;
    return !go_to_type(&type) && takes_size(&declared) ? SHAPE_GIVES_MEMORY : SHAPE_GIVES_POINTER;
}
