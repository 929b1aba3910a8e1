/*
 * Records the frames of an interpreter that keeps them apart from the native stack. They are read at each
 * capture, and only those that differ from the ring's last capture are written. Safe across threads and
 * signals.
 */
#pragma once

#include "common/registers.h"
#include "preload/stack/shadow.h"

struct writer;

struct script_frames {
    size_t known_count, read_count;
    struct script_frame known[SCRIPT_DEPTH_MAX]; /* what the reader has, outermost first */
    struct script_frame read[SCRIPT_DEPTH_MAX];  /* innermost first */
};

/* Reads the calling thread's frames, innermost first. Returns how many, at most SCRIPT_DEPTH_MAX. */
typedef size_t script_frames_reader(struct writer *writer, const struct registers *caller,
                                    struct script_frame *out);

/* Set by a runtime, or NULL. */
extern HIDDEN script_frames_reader *_Atomic script_frames_source;

/* Writes entries for what has changed since the last call. Returns their end, or NULL. */
uint8_t *script_frames_put(struct script_frames *frames, uint8_t *at, struct entry_sink *sink);
