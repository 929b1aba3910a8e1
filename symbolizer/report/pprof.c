/*
 * pprof's gzipped protocol buffer. Messages that follow each other read as one, so the profile is written as
 * many small ones, and no sample is held.
 */
#define ZLIB_CONST
#include <inttypes.h>
#include <zlib.h>

#include "base/escape.h"
#include "common/hash.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/formats.h"
#include "symbolizer/report/pprof.pb-c.h"

enum { ALLOC_OBJECTS, ALLOC_SPACE, INUSE_OBJECTS, INUSE_SPACE, SAMPLE_TYPES };
enum { LABEL_PROCESS, LABEL_PID, LABEL_THREAD, LABEL_TID, LABEL_MEMORY, LABELS };
enum { CHUNK_BYTES = 16384, GZIP_WINDOW_BITS = MAX_WBITS + 16, ZLIB_MEMORY_LEVEL = 8 };

struct writer {
    const struct result *result;
    enum metric in_use;
    FILE *out;
    z_stream gzip;
    GByteArray *packed;   /* not yet compressed */
    GHashTable *strings;  /* text, before escaping -> index */
    GHashTable *mappings; /* module -> id */
    bool *has_location;   /* for each frame, and then for `no_stack_frame` */
    GArray *stack;        /* uint64_t: location ids */
};

static void compress_packed(struct writer *writer, int flush) {
    writer->gzip.next_in = writer->packed->data;
    writer->gzip.avail_in = writer->packed->len;
    do {
        Bytef chunk[CHUNK_BYTES];
        writer->gzip.next_out = chunk;
        writer->gzip.avail_out = sizeof chunk;
        deflate(&writer->gzip, flush);
        fwrite(chunk, 1, sizeof chunk - writer->gzip.avail_out, writer->out);
    } while (writer->gzip.avail_out == 0);
    writer->gzip.next_out = NULL;
    g_byte_array_set_size(writer->packed, 0);
}

static void write_part(struct writer *writer, const Pprof__Profile *part) {
    guint start = writer->packed->len;
    g_byte_array_set_size(writer->packed, start + pprof__profile__get_packed_size(part));
    pprof__profile__pack(part, writer->packed->data + start);
    if (writer->packed->len >= CHUNK_BYTES) compress_packed(writer, Z_NO_FLUSH);
}

static int64_t string_index(struct writer *writer, const char *text) {
    if (!text) return 0;
    gpointer known;
    if (g_hash_table_lookup_extended(writer->strings, text, NULL, &known)) return GPOINTER_TO_UINT(known);
    guint index = g_hash_table_size(writer->strings);
    g_hash_table_insert(writer->strings, g_strdup(text), GUINT_TO_POINTER(index));

    /* pprof prints names to the terminal as they are. */
    g_autofree char *escaped = escape_terminal(text, ESCAPE_WHOLE);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_string_table = 1;
    part.string_table = &escaped;
    write_part(writer, &part);
    return index;
}

/* A string, because readers add up or bucket numeric labels. */
static int64_t number_index(struct writer *writer, uint32_t number) {
    char text[sizeof "4294967295"];
    g_snprintf(text, sizeof text, "%" PRIu32, number);
    return string_index(writer, text);
}

static uint64_t mapping_id(struct writer *writer, const char *module) {
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->mappings, module));
    if (id) return id;
    id = g_hash_table_size(writer->mappings) + 1;
    g_hash_table_insert(writer->mappings, (char *)module, GUINT_TO_POINTER(id));

    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = id;
    mapping.filename = string_index(writer, module);
    /* These keep readers from symbolizing again. */
    mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = true;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_mapping = 1;
    part.mapping = (Pprof__Mapping *[]){&mapping};
    write_part(writer, &part);
    return id;
}

/* The file name of the executable under the site that allocated most. A main thread's stack starts in it. */
static char *program_name(const struct result *result) {
    const char *name = NULL;
    uint64_t most = 0;
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        if (!site->node || site->value[METRIC_ALLOCATED] <= most) continue;
        const struct call_node *call = &g_array_index(result->nodes, struct call_node, site->node);
        while (call->parent) call = &g_array_index(result->nodes, struct call_node, call->parent);
        const char *module = g_array_index(result->frames, struct frame, call->frame).module;
        if (!module || g_str_has_suffix(module, ".so") || strstr(module, ".so.")) continue;
        name = module;
        most = site->value[METRIC_ALLOCATED];
    }
    if (name) return g_strdup(name);
    const char *command = result->command ? result->command : "";
    g_autofree char *first_word = g_strndup(command, strcspn(command, " "));
    return g_path_get_basename(first_word);
}

/* Grafana Alloy tells stacks apart by their addresses alone, from one scrape to the next. */
static uint64_t made_up_address(const struct frame *frame) {
    g_autofree char *text = g_strdup_printf("%s\n%s\n%s\n%u", frame->name, frame->module ? frame->module : "",
                                            frame->file ? frame->file : "", frame->line);
    return hash_bytes(text, strlen(text)) >> 1;
}

static void write_location(struct writer *writer, uint64_t id, const struct frame *frame) {
    /* With no system name, pprof leaves the name alone. It would strip `<module>` as a template argument. */
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = id;
    function.name = string_index(writer, frame->name);
    function.filename = string_index(writer, frame->file);

    Pprof__Line line = PPROF__LINE__INIT;
    line.function_id = id;
    line.line = frame->line;

    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = id;
    location.mapping_id = mapping_id(writer, frame->module ? frame->module : "");
    location.address = made_up_address(frame);
    location.n_line = 1;
    location.line = (Pprof__Line *[]){&line};

    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_function = part.n_location = 1;
    part.function = (Pprof__Function *[]){&function};
    part.location = (Pprof__Location *[]){&location};
    write_part(writer, &part);
}

static void push_frame(struct writer *writer, uint32_t index) {
    const GArray *frames = writer->result->frames;
    uint64_t id = (uint64_t)index + 1;
    g_array_append_val(writer->stack, id);
    if (writer->has_location[index]) return;
    writer->has_location[index] = true;
    write_location(writer, id,
                   index < frames->len ? &g_array_index(frames, struct frame, index) : &no_stack_frame);
}

static void collect_stack(struct writer *writer, uint32_t node) {
    g_array_set_size(writer->stack, 0);
    if (!node) push_frame(writer, writer->result->frames->len);
    while (node) {
        const struct call_node *call = &g_array_index(writer->result->nodes, struct call_node, node);
        push_frame(writer, call->frame);
        node = call->parent;
    }
}

static int64_t signed_value(uint64_t value) { return (int64_t)MIN(value, (uint64_t)INT64_MAX); }

/* Live blocks are not counted by site, so this goes by the site's mean size. */
static uint64_t estimate_objects(const struct site *site, uint64_t bytes) {
    uint64_t allocated = site->value[METRIC_ALLOCATED], count = site->value[METRIC_ALLOCATIONS];
    if (!bytes) return 0;
    if (!allocated) return 1;
    unsigned __int128 objects = ((unsigned __int128)bytes * count + allocated / 2) / allocated;
    return MAX((uint64_t)MIN(objects, bytes), 1);
}

static void write_sample(struct writer *writer, const struct site *site) {
    int64_t values[SAMPLE_TYPES] = {
        [ALLOC_OBJECTS] = signed_value(site->value[METRIC_ALLOCATIONS]),
        [ALLOC_SPACE] = signed_value(site->value[METRIC_ALLOCATED]),
        [INUSE_OBJECTS] = signed_value(estimate_objects(site, site->value[writer->in_use])),
        [INUSE_SPACE] = signed_value(site->value[writer->in_use]),
    };
    if (!values[ALLOC_OBJECTS] && !values[ALLOC_SPACE] && !values[INUSE_SPACE]) return;

    const struct result *result = writer->result;
    const struct result_thread *thread = &g_array_index(result->threads, struct result_thread, site->thread);
    const struct result_process *process =
        &g_array_index(result->processes, struct result_process, thread->process);
    static const char *const keys[LABELS] = {"process", "pid", "thread", "tid", "memory"};
    int64_t texts[LABELS];
    texts[LABEL_PROCESS] = string_index(writer, process->command);
    texts[LABEL_PID] = number_index(writer, process->pid);
    texts[LABEL_THREAD] = string_index(writer, thread->name);
    texts[LABEL_TID] = number_index(writer, thread->tid);
    texts[LABEL_MEMORY] = string_index(writer, site->memory == MEMORY_HEAP ? "heap" : "mapped");

    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    Pprof__Label labels[LABELS], *present[LABELS];
    for (int i = 0; i < LABELS; i++) {
        if (!texts[i]) continue;
        pprof__label__init(&labels[i]);
        labels[i].key = string_index(writer, keys[i]);
        labels[i].str = texts[i];
        present[sample.n_label++] = &labels[i];
    }
    collect_stack(writer, site->node);
    sample.label = present;
    sample.n_location_id = writer->stack->len;
    sample.location_id = &g_array_index(writer->stack, uint64_t, 0);
    sample.n_value = SAMPLE_TYPES;
    sample.value = values;

    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_sample = 1;
    part.sample = (Pprof__Sample *[]){&sample};
    write_part(writer, &part);
}

static void write_comment(struct writer *writer, const char *text) {
    int64_t index = string_index(writer, text);
    if (!index) return;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_comment = 1;
    part.comment = &index;
    write_part(writer, &part);
}

static void write_comments(struct writer *writer) {
    const struct result *result = writer->result;
    g_autofree char *estimate = display_estimate(result);
    /* pprof hides a comment that starts with `#`, as a command could. */
    g_autofree char *command = g_strconcat("Command: ", result->command, NULL);
    write_comment(writer, command);
    write_comment(writer, writer->in_use == METRIC_LEAKED     ? "In use: leaked"
                          : writer->in_use == METRIC_RESIDENT ? "In use: resident"
                          : writer->in_use == METRIC_LOST     ? "In use: lost"
                          : result->has_instant               ? "In use: at one instant"
                                                              : "In use: at the peak");
    write_comment(writer, estimate);
    for (guint i = 0; i < result->warnings->len; i++) write_comment(writer, result->warnings->pdata[i]);
}

static int default_type(enum metric metric) {
    if (metric == METRIC_ALLOCATED) return ALLOC_SPACE;
    return metric_is_bytes(metric) ? INUSE_SPACE : ALLOC_OBJECTS;
}

static void write_header(struct writer *writer, enum metric metric) {
    static const char *const names[SAMPLE_TYPES][2] = {
        {"alloc_objects", "count"},
        {"alloc_space", "bytes"},
        {"inuse_objects", "count"},
        {"inuse_space", "bytes"},
    };
    Pprof__ValueType types[SAMPLE_TYPES], *pointers[SAMPLE_TYPES];
    for (int i = 0; i < SAMPLE_TYPES; i++) {
        pprof__value_type__init(&types[i]);
        types[i].type = string_index(writer, names[i][0]);
        types[i].unit = string_index(writer, names[i][1]);
        pointers[i] = &types[i];
    }
    Pprof__ValueType period = PPROF__VALUE_TYPE__INIT;
    period.type = string_index(writer, "space");
    period.unit = string_index(writer, "bytes");

    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_sample_type = SAMPLE_TYPES;
    part.sample_type = pointers;
    part.default_sample_type = types[default_type(metric)].type;
    part.time_nanos = signed_value(writer->result->started_wall_ns);
    part.duration_nanos = signed_value(writer->result->duration_ns);
    part.period_type = &period;
    part.period = signed_value(MAX(writer->result->sample_bytes, 1));
    write_part(writer, &part);
}

void report_pprof(const struct result *result, const struct report_options *options, FILE *out) {
    struct writer writer = {
        .result = result,
        .in_use = options->metric == METRIC_LEAKED || options->metric >= METRIC_RESIDENT ? options->metric
                                                                                         : METRIC_PEAK,
        .out = out,
        .packed = g_byte_array_new(),
        .strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .mappings = g_hash_table_new(g_str_hash, g_str_equal),
        .has_location = g_new0(bool, result->frames->len + 1),
        .stack = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
    };
    if (deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, ZLIB_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("no memory for zlib");

    string_index(&writer, ""); /* the format wants it first */
    g_autofree char *program = program_name(result);
    mapping_id(&writer, program); /* pprof takes the first for the program */
    write_header(&writer, options->metric);
    write_comments(&writer);
    for (guint i = 0; i < result->sites->len && !ferror(out); i++)
        write_sample(&writer, &g_array_index(result->sites, struct site, i));
    compress_packed(&writer, Z_FINISH);

    deflateEnd(&writer.gzip);
    g_byte_array_unref(writer.packed);
    g_hash_table_unref(writer.strings);
    g_hash_table_unref(writer.mappings);
    g_free(writer.has_location);
    g_array_unref(writer.stack);
}
