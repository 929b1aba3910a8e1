#include "preload/record/script_frames.h"

#include "common/hash.h"
#include "common/text.h"
#include "preload/record/recorder.h"
#include "preload/record/writer.h"

enum { ANNOUNCED_BITS = 14, LINE_BYTES = 1024 };

script_frames_reader *_Atomic script_frames_source;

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

static bool is_same_call(const struct script_frame *a, const struct script_frame *b) {
    return a->name == b->name && a->anchor == b->anchor;
}

uint8_t *script_frames_put(struct script_frames *frames, uint8_t *at, struct entry_sink *sink) {
    size_t count = frames->read_count, kept = 0;
    struct script_frame *known = frames->known;
    const struct script_frame *read_end = frames->read + count;
    bool has_moved = false; /* the last frame that is kept, to another line */
    while (!has_moved && kept < count && kept < frames->known_count &&
           is_same_call(&known[kept], read_end - 1 - kept)) {
        has_moved = known[kept].line != (read_end - 1 - kept)->line;
        kept++;
    }
    if (!(at = entry_room(sink, at))) return NULL;
    if (kept < frames->known_count) at = put_control(at, CONTROL_SCRIPTS_KEPT, kept);
    if (has_moved) at = put_control(at, CONTROL_SCRIPT_LINE, known[kept - 1].line = (read_end - kept)->line);
    for (frames->known_count = kept; kept < count; frames->known_count = ++kept) {
        if (!(at = entry_room(sink, at))) return NULL;
        struct script_frame frame = known[kept] = *(read_end - 1 - kept);
        at = put_control(at, CONTROL_SCRIPT, frame.name);
        if (!kept || frame.anchor != known[kept - 1].anchor)
            at = put_control(at, CONTROL_SCRIPT_ANCHOR, frame.anchor);
        at = put_control(at, CONTROL_SCRIPT_LINE, frame.line);
    }
    return at;
}
