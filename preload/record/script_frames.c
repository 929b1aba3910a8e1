#include "preload/record/script_frames.h"

script_frames_reader *_Atomic script_frames_source;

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
