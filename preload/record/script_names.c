#include "preload/record/script_names.h"

#include "common/hash.h"
#include "common/text.h"
#include "preload/record/recorder.h"

enum { ANNOUNCED_BITS = 14, LINE_BYTES = 1024 };

/* A name that another has pushed out is announced again, which does no harm. */
static _Atomic uint64_t announced[1 << ANNOUNCED_BITS];

uint64_t script_frames_name(struct writer *writer, const char *text) {
    uint64_t hash = hash_bytes(text, strlen(text)), name = (hash ^ hash >> 48) & ENTRY_VALUE_MAX;
    _Atomic uint64_t *slot = &announced[hash_index(name, ANNOUNCED_BITS)];
    if (*slot == name) return name;

    char buffer[LINE_BYTES];
    struct text line = text_over(buffer, sizeof buffer);
    text_add_number(&line, name | SCRIPT_NAME_BIT, 16);
    text_add(&line, " 1 ", text);
    recorder_put_metadata(
        writer, &(struct metadata){.kind = METADATA_PERF_MAP_LINE, .text = metadata_string(buffer)});
    *slot = name;
    return name;
}

void script_frames_forget_names(void) {
    for (size_t i = 0; i < 1 << ANNOUNCED_BITS; i++)
        if (announced[i]) announced[i] = 0;
}
