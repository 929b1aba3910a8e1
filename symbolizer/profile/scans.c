#include "symbolizer/profile/scans.h"

#include <errno.h>
#include <inttypes.h>
#include <zstd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/order.h"
#include "common/events.h"
#include "symbolizer/elf/source.h"

#define SCAN_FILE_PREFIX "scan-"

enum { HEADER_BYTES_MAX = 64 << 10, NOTES_MAX = 16, VARINT_BYTES_MAX = 10, LEVEL = 1 };

static void add_number(GString *out, uint64_t number) {
    uint8_t bytes[VARINT_BYTES_MAX];
    g_string_append_len(out, (const char *)bytes, put_varint(bytes, number) - bytes);
}

static void add_string(GString *out, const char *text) {
    g_string_append_c(g_string_append(out, text ? text : ""), 0);
}

static char *read_string(struct cursor *cursor) {
    const char *text = cursor_string(cursor);
    return text && *text ? g_strdup(text) : NULL;
}

static void add_frame(GString *out, const GString *raw) {
    size_t start = out->len, bound = ZSTD_compressBound(raw->len);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    g_string_set_size(out, start + bound);
    size_t size = ZSTD_compress2(context, out->str + start, bound, raw->str, raw->len);
    g_string_truncate(out, start + (ZSTD_isError(size) ? 0 : size));
    ZSTD_freeCCtx(context);
}

/* The frame with that index, among a file's first so many bytes; or NULL. */
static GBytes *read_frame(const char *path, int index, uint64_t bytes_max) {
    g_autoptr(Source) source = source_open(path);
    g_autoptr(GBytes) stored = source ? source_read_bytes(source, 0, MIN(source->size, bytes_max)) : NULL;
    struct cursor rest = cursor_of_bytes(stored), frame = {0};
    for (int i = 0; i <= index; i++)
        frame = cursor_part(&rest, ZSTD_findFrameCompressedSize(rest.at, cursor_left(&rest)));
    uint64_t size = ZSTD_getFrameContentSize(frame.at, cursor_left(&frame));
    g_autofree void *raw = size <= bytes_max ? g_try_malloc(size) : NULL;
    return raw && ZSTD_decompress(raw, size, frame.at, cursor_left(&frame)) == size
               ? g_bytes_new_take(g_steal_pointer(&raw), size)
               : NULL;
}

static GString *header_of(const struct scan *scan) {
    GString *header = g_string_new(NULL);
    const uint64_t numbers[] = {scan->process, scan->began, scan->stopped, scan->ended, scan->is_at_exit};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) add_number(header, numbers[i]);
    add_string(header, scan->why_skipped);
    add_string(header, scan->why_no_lost);
    add_number(header, MIN(scan->notes->len, NOTES_MAX));
    for (guint i = 0; i < MIN(scan->notes->len, NOTES_MAX); i++) add_string(header, scan->notes->pdata[i]);
    return header;
}

static bool read_header(struct scan *scan) {
    g_autoptr(GBytes) bytes = read_frame(scan->path, 0, HEADER_BYTES_MAX);
    struct cursor header = cursor_of_bytes(bytes);
    scan->process = (uint32_t)cursor_varint(&header);
    scan->began = cursor_varint(&header);
    scan->stopped = cursor_varint(&header);
    scan->ended = cursor_varint(&header);
    scan->is_at_exit = cursor_varint(&header);
    scan->why_skipped = read_string(&header);
    scan->why_no_lost = read_string(&header);
    for (uint64_t left = cursor_varint(&header); left && !header.failed; left--) {
        char *note = read_string(&header);
        if (note) g_ptr_array_add(scan->notes, note);
    }
    return !header.failed && scan->began <= scan->stopped && scan->stopped <= scan->ended &&
           scan->ended < UINT64_MAX;
}

static void clear_scan(void *data) {
    struct scan *scan = data;
    g_free(scan->why_skipped);
    g_free(scan->why_no_lost);
    g_free(scan->path);
    g_ptr_array_unref(scan->notes);
}

DEFINE_ORDER(by_time, struct scan, stopped)

GArray *scans_list(const char *run_folder, GPtrArray *warnings) {
    GArray *scans = g_array_new(FALSE, FALSE, sizeof(struct scan));
    g_array_set_clear_func(scans, clear_scan);
    g_autoptr(GDir) folder = g_dir_open(run_folder, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (!g_str_has_prefix(name, SCAN_FILE_PREFIX)) continue;
        struct scan scan = {.notes = g_ptr_array_new_with_free_func(g_free),
                            .path = g_build_filename(run_folder, name, NULL)};
        bool is_whole = read_header(&scan);
        g_array_append_val(scans, scan);
        if (is_whole) continue;
        warn(warnings, "%s is damaged, so that scan is left out.", scan.path);
        g_array_set_size(scans, scans->len - 1);
    }
    g_array_sort(scans, by_time);
    return scans;
}

void forest_writer_init(struct forest_writer *writer) {
    *writer = (struct forest_writer){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                     g_string_new(NULL), g_string_new(NULL), 0, 0};
}

void forest_writer_deinit(struct forest_writer *writer) {
    g_hash_table_unref(writer->label_numbers);
    g_string_free(writer->labels, TRUE);
    g_string_free(writer->steps, TRUE);
}

uint32_t forest_label(struct forest_writer *writer, const char *text) {
    if (!text || !*text) return 0;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(writer->label_numbers, text));
    if (number) return number;
    add_string(writer->labels, text);
    number = g_hash_table_size(writer->label_numbers) + 1;
    g_hash_table_insert(writer->label_numbers, g_strdup(text), GUINT_TO_POINTER(number));
    return number;
}

uint32_t forest_add(struct forest_writer *writer, struct scan_step step) {
    uint32_t number = ++writer->step_count;
    uint8_t bytes[5 * VARINT_BYTES_MAX], *at = put_varint(bytes, step.kind);
    at = put_varint(put_varint(put_varint(at, step.parent ? number - step.parent : 0), step.edge), step.type);
    if (step.kind != STEP_PLAIN) {
        int64_t distance = (int64_t)(step.key - writer->last_key);
        at = put_varint(at, zigzag(distance));
        writer->last_key = step.key;
    }
    g_string_append_len(writer->steps, (const char *)bytes, at - bytes);
    return number;
}

bool scan_write(const char *run_folder, const struct scan *scan, const struct forest_writer *forest,
                GError **error) {
    g_autoptr(GString) header = header_of(scan), body = g_string_new(NULL), file = g_string_new(NULL);
    add_number(body, g_hash_table_size(forest->label_numbers));
    g_string_append_len(body, forest->labels->str, (gssize)forest->labels->len);
    if (!scan->why_skipped) g_string_append_len(body, forest->steps->str, (gssize)forest->steps->len);
    add_frame(file, header);
    add_frame(file, body);
    g_autofree char *path =
        g_strdup_printf("%s/" SCAN_FILE_PREFIX "%u-%" PRIu64, run_folder, scan->process, scan->began);
    if (!file_replace_with(path, file->str, file->len))
        return fail(error, "cannot write %s: %s", path, g_strerror(errno));
    file_give_to_folders_owner(path);
    return true;
}

bool forest_reader_init(struct forest_reader *reader, const struct scan *scan) {
    *reader = (struct forest_reader){.bytes = read_frame(scan->path, 1, SOURCE_READ_MAX),
                                     .labels = g_ptr_array_new()};
    reader->steps = cursor_of_bytes(reader->bytes);
    g_ptr_array_add(reader->labels, NULL);
    for (uint64_t left = cursor_varint(&reader->steps); left && !reader->steps.failed; left--)
        g_ptr_array_add(reader->labels, (char *)cursor_string(&reader->steps));
    return !reader->steps.failed;
}

void forest_reader_deinit(struct forest_reader *reader) {
    g_clear_pointer(&reader->bytes, g_bytes_unref);
    g_clear_pointer(&reader->labels, g_ptr_array_unref);
}

bool forest_read(struct forest_reader *reader, struct scan_step *out) {
    struct cursor *steps = &reader->steps;
    if (!cursor_left(steps)) return false;
    uint64_t kind = cursor_varint(steps), back = cursor_varint(steps);
    uint64_t edge = cursor_varint(steps), type = cursor_varint(steps);
    int64_t key_difference = kind == STEP_PLAIN ? 0 : unzigzag(cursor_varint(steps));
    if (kind >= STEP_KIND_COUNT || back > reader->step_count || MAX(edge, type) >= reader->labels->len)
        cursor_fail(steps);
    reader->step_count++;
    reader->last_key += (uint64_t)key_difference;
    *out = (struct scan_step){(enum step_kind)kind, back ? reader->step_count - (uint32_t)back : 0,
                              (uint32_t)edge, (uint32_t)type, reader->last_key};
    return !steps->failed;
}
