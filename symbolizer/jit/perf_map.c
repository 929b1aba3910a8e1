#include "symbolizer/jit/perf_map.h"

#include <glib.h>

/* No code lies in the first page. That tells most continued names, such as `a b c`, from entries. */
enum { LOWEST_CODE_ADDRESS = 4096 };

/* Returns false at the end, and for a last line that a kill tore. */
static bool take_line(struct cursor *input, struct cursor *line) {
    const uint8_t *newline = memchr(input->at, '\n', cursor_left(input));
    if (!newline) return false;
    size_t length = (size_t)(newline - input->at);
    *line = cursor_over(cursor_take(input, length + 1), length);
    return true;
}

static bool take_text(struct cursor *c, const char *text) {
    size_t length = strlen(text);
    return cursor_left(c) >= length && memcmp(c->at, text, length) == 0 && cursor_take(c, length);
}

/* Takes a number and the space after it. */
static bool take_number(struct cursor *c, uint64_t *number) {
    if (!take_text(c, "0x")) take_text(c, "0X");
    uint64_t value = 0;
    do {
        int digit = g_ascii_xdigit_value((char)cursor_u8(c));
        if (digit < 0 || value > UINT64_MAX / 16) return false;
        value = value * 16 + (unsigned)digit;
    } while (!take_text(c, " "));
    *number = value;
    return true;
}

static bool parse_line(struct cursor line, struct perf_map_entry *entry) {
    uint64_t start, size;
    if (!take_number(&line, &start) || !take_number(&line, &size) || start < LOWEST_CODE_ADDRESS)
        return false;
    *entry = (struct perf_map_entry){start, size, (const char *)line.at, cursor_left(&line)};
    return true;
}

static void take_rest_of_name(struct cursor *input, struct perf_map_entry *entry) {
    struct cursor ahead = *input, line;
    struct perf_map_entry following;
    while (take_line(&ahead, &line) && !parse_line(line, &following)) {
        if (cursor_left(&line)) entry->name_length = (size_t)((const char *)line.end - entry->name);
        *input = ahead;
    }
}

void perf_map_reader_init(struct perf_map_reader *reader, const void *data, size_t size) {
    *reader = (struct perf_map_reader){.input = cursor_over(data, size)};
}

bool perf_map_next(struct perf_map_reader *reader, struct perf_map_entry *entry) {
    struct cursor line;
    while (take_line(&reader->input, &line)) {
        struct perf_map_entry found;
        if (!parse_line(line, &found) || found.size > UINT64_MAX - found.start) {
            if (cursor_left(&line)) reader->damage = "The perf map has malformed lines, which were left out.";
            continue;
        }
        take_rest_of_name(&reader->input, &found);
        if (found.size == 0) continue;
        *entry = found;
        return true;
    }
    return false;
}
