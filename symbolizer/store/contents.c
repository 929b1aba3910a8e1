#include "symbolizer/store/contents.h"

struct contents *contents_new(void) {
    struct contents *contents = g_new0(struct contents, 1);
    contents->segments = g_array_new(false, false, sizeof(struct load_segment));
    return contents;
}

void contents_free(struct contents *contents) {
    for (size_t i = 0; i < PART_COUNT; i++) {
        g_clear_pointer(&contents->parts[i].source, source_unref);
        g_free(contents->parts[i].origin);
    }
    g_array_unref(contents->segments);
    g_free(contents);
}

const char *part_name(enum part_kind kind) {
    static const char *const names[PART_COUNT] = {
        [PART_SYMBOLS] = "symbols",
        [PART_EH_FRAME] = ".eh_frame",
        [PART_EH_FRAME_HDR] = ".eh_frame_hdr",
        [PART_DEBUG_FRAME] = ".debug_frame",
        [PART_DEBUG_INFO] = ".debug_info",
        [PART_DEBUG_ABBREV] = ".debug_abbrev",
        [PART_DEBUG_LINE] = ".debug_line",
        [PART_DEBUG_LINE_STR] = ".debug_line_str",
        [PART_DEBUG_STR] = ".debug_str",
        [PART_DEBUG_STR_OFFSETS] = ".debug_str_offsets",
        [PART_DEBUG_ADDR] = ".debug_addr",
        [PART_DEBUG_RANGES] = ".debug_ranges",
        [PART_DEBUG_RNGLISTS] = ".debug_rnglists",
    };
    return names[kind];
}
