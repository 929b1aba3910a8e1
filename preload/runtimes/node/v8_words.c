#include "preload/runtimes/node/v8_words.h"

#include <string.h>

#include "common/hash.h"
#include "preload/runtimes/node/v8_api.h"

enum { UTF8_BYTES_PER_UNIT = 3, HEAP_OBJECT_TAG = 1, PIECES_DEPTH_MAX = 32 };

static bool is_letter(char c) {
    return (unsigned)((c | 0x20) - 'a') < 26 || c == '_' || c == '$' || c == '#' || (unsigned char)c >= 0x80;
}

static bool is_in_word(char c) { return is_letter(c) || (unsigned)(c - '0') < 10; }
static bool is_quote(char c) { return c == '"' || c == '\'' || c == '`'; }
static uint64_t key_of(const char *word, size_t length) { return hash_bytes(word, length) | 1; }

void v8_words_add(struct word_map *words, const char *text, size_t size) {
    for (size_t start = 0, end; start < size; start = end + 1) {
        for (end = start; end < size && is_in_word(text[end]);) end++;
        if (end == start || !is_letter(text[start]) || (start && is_quote(text[start - 1])) ||
            (end < size && is_quote(text[end])))
            continue;
        uint64_t *known = word_map_place(words, key_of(text + start, end - start));
        if (known) *known = true;
    }
}

bool v8_words_have(const struct word_map *words, const char *name, size_t length) {
    return word_map_get(words, key_of(name, length));
}

/* V8 would allocate to join a string's pieces, so each is read alone. */
static void read_pieces(struct word_map *words, const struct v8_snapshot *snapshot,
                        const struct v8_node *string, int depth) {
    if (!string || depth > PIECES_DEPTH_MAX) return;
    static const char *const links[] = {"first", "second", "parent", "actual"};
    for (size_t i = 0; i < sizeof links / sizeof *links; i++)
        read_pieces(words, snapshot, v8_follow(string, links[i]), depth + 1);
    uint64_t address = v8_node_address(snapshot, string), handle = address | HEAP_OBJECT_TAG;
    if (string->type != V8_STRING || !address || v8_follow(string, "actual")) return;
    struct mapped_array copy = {.budget = words->slots.budget};
    size_t size = (size_t)v8.string_length(&handle) * UTF8_BYTES_PER_UNIT + 1;
    if (mapped_array_extend(&copy, size + 1)) {
        v8.write_utf8(&handle, snapshot->isolate, (char *)copy.data, size, 0, 0);
        v8_words_add(words, (char *)copy.data, strlen((char *)copy.data));
    }
    mapped_array_deinit(&copy);
}

void v8_words_read(struct word_map *words, const struct v8_snapshot *snapshot, const struct v8_node *source) {
    read_pieces(words, snapshot, source, 0);
}
