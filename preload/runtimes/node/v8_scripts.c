#include "preload/runtimes/node/v8_scripts.h"

#include "common/hash.h"
#include "common/runtimes/node/script_record.h"
#include "common/runtimes/node/source_map_text.h"
#include "preload/record/recorder.h"

enum {
    V8_STRING_BITS = 30,
    UTF8_BYTES_PER_UNIT = 3,
    SHORT_LINK_BYTES = 1024,
    NOTED_BITS = 14,
};

/* An isolate numbers its scripts in the order in which it compiles them. */
static THREAD_LOCAL int newest_script_id;
static _Atomic uint32_t last_serial;
/* Test runners and workers compile the same scripts again and again. A collision costs a second record. */
static _Atomic uint64_t noted[1 << NOTED_BITS];

void v8_scripts_begin_isolate(void) { newest_script_id = 0; }

/* V8 has made the line ends by now, to name the code, so asking for a line allocates nothing. */
static uint32_t script_length(void *script) {
    int length = 0;
    for (int bit = 1 << (V8_STRING_BITS - 1); bit; bit >>= 1)
        if (v8.script_line(script, length | bit) >= 0) length |= bit;
    return (uint32_t)length;
}

static void add_lines(struct text *text, void *script) {
    uint32_t length = script_length(script);
    text_add(text, SCRIPT_KEY_LINES);
    text_add_number(text, length, 10);
    for (unsigned i = 0; i < SCRIPT_SAMPLES; i++) {
        int line = v8.script_line(script, (int)script_sample_offset(length, i));
        text_add(text, " ");
        text_add_number(text, line < 0 ? 0 : (uint64_t)line, 10);
    }
    text_add(text, "\n");
}

static void record_parts(const struct metadata_bytes *parts, size_t count) {
    struct metadata metadata = {.kind = METADATA_SCRIPT, .script = {.serial = ++last_serial}};
    for (size_t i = 0; i < count; i++) metadata.script.size += parts[i].size;
    char buffer[METADATA_TEXT_MAX];
    struct text piece = text_over(buffer, sizeof buffer);
    for (size_t i = 0; i < count; i++) {
        for (size_t done = 0; done < parts[i].size;) {
            size_t before = piece.length;
            text_add_bytes(&piece, parts[i].data + done, parts[i].size - done);
            done += piece.length - before;
            if (!piece.cut && i + 1 < count) continue;
            metadata.text = (struct metadata_bytes){buffer, piece.length};
            metadata.ticks = 0;
            record_metadata(&metadata);
            piece = text_over(buffer, sizeof buffer);
        }
    }
}

/* `link` may be empty, and is overwritten. */
static void record_script(const struct v8_code_event *event, char *link) {
    char buffer[16 * (SCRIPT_SAMPLES + 2)];
    struct text head = text_over(buffer, sizeof buffer);
    add_lines(&head, event->script);
    size_t link_size = strlen(link);
    uint64_t hash = hash_bytes(buffer, head.length) + 3 * hash_bytes(link, link_size) +
                    5 * hash_bytes(event->name, event->name_size);
    if (atomic_exchange(&noted[hash_index(hash, NOTED_BITS)], hash) == hash) return;

    bool is_inline = !strncasecmp(link, "data:", strlen("data:"));
    if (link_size) text_add(&head, is_inline ? SCRIPT_KEY_MAP : SCRIPT_KEY_LINK);
    if (is_inline) link_size = source_map_strip(link, data_url_decode(link, link_size));
    struct metadata_bytes parts[] = {{buffer, head.length},
                                     {link, link_size},
                                     metadata_string("\n" SCRIPT_KEY_CODE),
                                     {event->name, event->name_size}};
    record_parts(parts, sizeof parts / sizeof *parts);
}

/* A script's first code is its top level, whose name is a tag, a space and the script's name. */
static bool may_be_file(const struct v8_code_event *event) {
    const char *space = memchr(event->name, ' ', event->name_size);
    size_t left = space ? event->name_size - (size_t)(space - event->name) : 0;
    return (left > strlen(" /") && space[1] == '/') ||
           (left > strlen(" file:") && text_after(space, " file:"));
}

void v8_scripts_forget(void) {
    for (size_t i = 0; i < 1 << NOTED_BITS; i++)
        if (noted[i]) noted[i] = 0;
}

void v8_scripts_see_older(const struct v8_code_event *event) {
    int id = v8.script_id(event->script);
    if (id > newest_script_id) newest_script_id = id;

    /* The link is a flat string, so V8 copies it without allocating. */
    void *url = v8.script_link(event->script);
    size_t length = url && v8.is_string(url) ? (size_t)v8.string_length(url) : 0;
    if (!length && !may_be_file(event)) return;
    char short_link[SHORT_LINK_BYTES] = "";
    size_t size = length * UTF8_BYTES_PER_UNIT + 1;
    char *link = size <= sizeof short_link ? short_link : sys_map_private(size);
    if (!link) {
        record_warning("A source map was left out for lack of memory, so some lines of JS may be wrong.");
        return;
    }
    if (length) v8.write_utf8(url, event->isolate, link, size - 1, 0, 0);
    record_script(event, link);
    if (link != short_link) sys_unmap_private(link, size);
}

void v8_scripts_see(const struct v8_code_event *event) {
    if (v8.script_id(event->script) > newest_script_id) v8_scripts_see_older(event);
}
