/*
 * Which place in the source each part of one piece of V8's code stands for. The preload writes it into as
 * many METADATA_CODE_LINES as it needs. It is a series of varints: each row opens with `value << 2 | kind`.
 *
 * A *place* is three numbers: the line, as a signed difference from the place before; the column; and the
 * inlined call that it is in, or 0 for the code's own function. All count from 1, and line 0 is unknown.
 */
#pragma once

enum line_row {
    /* From `value` bytes after the row of this kind before, up to the next. A place follows. */
    LINE_ROW_PLACE,
    /* The next inlined call. `value` is the address of other code of its function, or 0. Its place follows.
     */
    LINE_ROW_INLINED,
    /* Code from offset `value` on was moved out of line. Its size follows, then the offset that leads there.
     */
    LINE_ROW_DETOUR,
    /* `value` is an enum line_rule. */
    LINE_ROW_RULE,
};

enum line_rule {
    /* Offsets are not the machine code's, but what the interpreter keeps in its frame. */
    LINE_RULE_INTERPRETED,
    /* A detour without a place of its own belongs to the place after its branch, not to the one before. */
    LINE_RULE_DETOURS_LEAD,
};

enum { LINE_ROW_BITS = 2 };

/* The word of an interpreted frame that says how far it has got, in bytes from its frame pointer. */
enum { V8_FRAME_POSITION = -40 };
