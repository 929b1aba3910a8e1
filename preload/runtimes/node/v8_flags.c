#include "preload/runtimes/node/v8_flags.h"

#include <string.h>
#include <sys/auxv.h>

#include "preload/process/symbols.h"

enum flag_type { TYPE_BOOL = 0, TYPE_INT = 2, TYPE_SIZE = 6, TYPE_STRING = 7 };
enum flag_origin { BY_DEFAULT, BY_WEAK_IMPLICATION, BY_IMPLICATION, BY_USER };

/* `v8::internal::Flag`, from V8 10 to 14. */
struct flag {
    uint32_t type;
    const char *name;
    void *value; /* NULL if it is fixed at its default */
    const void *default_value;
    const char *comment;
    bool owns_text;
    uint32_t origin;
    const char *implied_by;
};

/* V8 has some 800, and nothing else in it looks like this many. */
enum { FLAGS_MIN = 200 };

static struct flag *first_flag, *end_of_flags;

static bool looks_like_flag(const struct flag *flag, const struct range *object) {
    return flag->type <= TYPE_STRING && flag->origin <= BY_USER &&
           range_holds(object, (uint64_t)flag->name) &&
           (!flag->value || range_holds(object, (uint64_t)flag->value)) &&
           range_holds(object, (uint64_t)flag->default_value) && range_holds(object, (uint64_t)flag->comment);
}

/* From the end, since a library's constants come first and are many. */
static bool search(uint64_t start, uint64_t end, const struct range *object) {
    for (end &= -sizeof(void *); end > start; end -= sizeof(void *)) {
        first_flag = end_of_flags = (struct flag *)end;
        while ((uint64_t)(first_flag - 1) >= start && looks_like_flag(first_flag - 1, object)) first_flag--;
        if (end_of_flags - first_flag >= FLAGS_MIN) return true;
    }
    return false;
}

static struct flag *flag_named(const char *name, enum flag_type type) {
    for (struct flag *flag = first_flag; flag < end_of_flags; flag++)
        if (flag->type == type && flag->value && !strcmp(flag->name, name)) return flag;
    return NULL;
}

bool v8_flags_find(const struct link_map *object) {
    struct range whole = object_range(object);
    struct segments segments = object_segments(object);
    for (size_t i = 0; i < segments.count; i++) {
        const Elf64_Phdr *segment = &segments.headers[i];
        uint64_t start = object->l_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W) ||
            !search(start, start + segment->p_filesz, &whole))
            continue;
        const struct flag *known = flag_named("logfile", TYPE_STRING);
        uint64_t text = known ? *(const uint64_t *)known->default_value : 0;
        return text && range_holds(&whole, text) && !strcmp((const char *)text, "v8.log");
    }
    return false;
}

bool v8_flags_are_settled(void) {
    for (const struct flag *flag = first_flag; flag < end_of_flags; flag++)
        if (flag->origin == BY_WEAK_IMPLICATION || flag->origin == BY_IMPLICATION) return true;
    return false;
}

bool v8_flag_is_on(const char *name) {
    const struct flag *flag = flag_named(name, TYPE_BOOL);
    return flag && *(const bool *)flag->value;
}

uint64_t v8_flag_size(const char *name) {
    const struct flag *flag = flag_named(name, TYPE_SIZE);
    return flag ? *(const size_t *)flag->value : 0;
}

static void change(struct flag *flag, const void *value, size_t size) {
    if (!flag || !memcmp(flag->value, value, size)) return;
    /* Node leaves the values writable, unless the user asks otherwise. */
    bool is_frozen = v8_flag_is_on("freeze_flags_after_init");
    uint64_t page_size = getauxval(AT_PAGESZ), page = (uint64_t)flag->value & -page_size;
    if (is_frozen && SYS_CALL(SYS_mprotect, page, page_size, PROT_READ | PROT_WRITE)) return;
    memcpy(flag->value, value, size);
    flag->default_value = flag->value;
    flag->owns_text = false;
    if (is_frozen) SYS_CALL(SYS_mprotect, page, page_size, PROT_READ);
}

void v8_flag_set(const char *name, bool on) { change(flag_named(name, TYPE_BOOL), &on, sizeof on); }

void v8_flag_set_number(const char *name, int value) {
    change(flag_named(name, TYPE_INT), &value, sizeof value);
}

void v8_flag_set_text(const char *name, const char *text) {
    change(flag_named(name, TYPE_STRING), (const void *)&text, sizeof text);
}
