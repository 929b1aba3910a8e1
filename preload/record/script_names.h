/* The names of the frames in script_frames.h. */
#pragma once

#include <stdint.h>

struct writer;

/* For a reader of frames: returns the `name` of one. Equal texts have one name, so it costs nothing to ask
 * again. */
uint64_t script_frames_name(struct writer *writer, const char *text);

/* For another run. */
void script_frames_forget_names(void);
