#include "common/units.h"

#include <stddef.h>

struct unit {
    const char *name;
    uint64_t factor;
};

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static const char *skip_spaces(const char *text) {
    while (*text == ' ' || *text == '\t' || *text == '\r' || *text == '\n') text++;
    return text;
}

static bool is_unit(const char *text, const char *name) {
    for (; *name; text++, name++)
        if ((*text | 0x20) != *name) return false;
    return !*skip_spaces(text);
}

static bool parse_quantity(const char *text, const struct unit *units, uint64_t *out) {
    unsigned __int128 digits = 0, scale = 1;
    bool any = false, fraction = false;
    for (text = skip_spaces(text);; text++) {
        if (*text == '.' && !fraction) {
            fraction = true;
            continue;
        }
        if (!is_digit(*text)) break;
        digits = digits * 10 + (unsigned)(*text - '0');
        scale *= fraction ? 10 : 1;
        if (digits > UINT64_MAX || scale > UINT64_MAX) return false;
        any = true;
    }
    for (; any && units->name; units++) {
        if (!is_unit(skip_spaces(text), units->name)) continue;
        if (units->factor == 1 && digits % scale) return false;
        unsigned __int128 value = (digits * units->factor + scale / 2) / scale;
        if (value > INT64_MAX) return false;
        *out = (uint64_t)value;
        return true;
    }
    return false;
}

bool parse_size(const char *text, uint64_t *bytes) {
    static const struct unit units[] = {
        {"", 1},           {"b", 1},           {"byte", 1},         {"bytes", 1},
        {"k", 1 << 10},    {"ki", 1 << 10},    {"kib", 1 << 10},    {"kb", 1000},
        {"m", 1 << 20},    {"mi", 1 << 20},    {"mib", 1 << 20},    {"mb", 1000000},
        {"g", 1 << 30},    {"gi", 1 << 30},    {"gib", 1 << 30},    {"gb", 1000000000},
        {"t", 1ULL << 40}, {"ti", 1ULL << 40}, {"tib", 1ULL << 40}, {"tb", 1000000000000},
        {NULL, 0},
    };
    return parse_quantity(text, units, bytes);
}

bool parse_duration(const char *text, uint64_t *ns) {
    static const struct unit units[] = {
        {"ns", 1},          {"us", 1000},         {"ms", 1000000},
        {"", 1000000000},   {"s", 1000000000},    {"sec", 1000000000},
        {"m", 60000000000}, {"min", 60000000000}, {"h", 3600000000000},
        {NULL, 0},
    };
    return parse_quantity(text, units, ns);
}
