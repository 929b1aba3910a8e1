#include "symbolizer/report/display.h"

#include "symbolizer/symbols/native.h"

char *display_name(const struct frame *frame) {
    return frame->kind == FRAME_NATIVE ? native_name_shorten(frame->name) : g_strdup(frame->name);
}

char *display_estimate(const struct result *result) {
    GString *text = g_string_new(NULL);
    if (result->sample_bytes)
        g_string_printf(text, "Figures are estimates, from about one sample in every %s allocated.",
                        display_bytes(result->sample_bytes).text);
    if (result->object_sample_bytes)
        g_string_append_printf(text, "%sObjects are estimates (~), from about one sample in every %s.",
                               text->len ? " " : "", display_bytes(result->object_sample_bytes).text);
    return g_string_free(text, !text->len);
}

char *display_ending(const struct result *result) {
    return result->fatal_error ? g_strconcat("The run ended in ", result->fatal_error, NULL) : NULL;
}
