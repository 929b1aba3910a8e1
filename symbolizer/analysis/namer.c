#include "symbolizer/analysis/namer.h"

#include <inttypes.h>

#include "base/wide_keys.h"
#include "symbolizer/symbols/native.h"

struct frame_run {
    uint32_t first, count; /* in `named`; a count of 0 is not named yet */
    bool lacks_name;
};

struct namer {
    const struct code_table *code;
    struct result *result;
    struct runtime_naming naming;
    GHashTable *frame_ids; /* struct frame, by value, to its index */
    struct frame_run *by_location;
    GArray *named, *native_frames;
    GHashTable *with_lines;  /* frame << 32 | line, to the frame with that line */
    GHashTable *by_position; /* location << 32 | position, to the index in `named` of its one frame */
    struct named_frame single;
};

/* A frame's strings are interned, so their addresses tell them apart. */
static guint frame_hash(const void *data) {
    const struct frame *frame = data;
    return (guint)hash_index((uintptr_t)frame->label + (uintptr_t)frame->file * 31 + frame->line, 32);
}

static gboolean frame_equal(const void *left, const void *right) {
    const struct frame *a = left, *b = right;
    return a->label == b->label && a->file == b->file && a->module == b->module && a->line == b->line &&
           a->kind == b->kind && a->language == b->language;
}

struct namer *namer_new(const struct code_table *code, char **search_paths, struct result *result) {
    struct namer *namer = g_new(struct namer, 1);
    *namer = (struct namer){
        .code = code,
        .result = result,
        .frame_ids = g_hash_table_new_full(frame_hash, frame_equal, g_free, NULL),
        .by_location = g_new0(struct frame_run, code_table_count(code)),
        .named = g_array_new(FALSE, FALSE, sizeof(struct named_frame)),
        .native_frames = g_array_new(FALSE, FALSE, sizeof(struct native_frame)),
        .with_lines = wide_key_table_new(),
        .by_position = wide_key_table_new(),
    };
    runtime_naming_init(&namer->naming, code_table_runtimes(code), search_paths, result->warnings);
    return namer;
}

void namer_free(struct namer *namer) {
    g_hash_table_unref(namer->frame_ids);
    runtime_naming_deinit(&namer->naming);
    g_free(namer->by_location);
    g_array_unref(namer->named);
    g_array_unref(namer->native_frames);
    g_hash_table_unref(namer->with_lines);
    g_hash_table_unref(namer->by_position);
    g_free(namer);
}

static const char *keep(struct namer *namer, const char *text) {
    return text ? g_string_chunk_insert_const(namer->result->strings, text) : NULL;
}

/* Makes the label. The strings of `frame` need not last. */
static uint32_t intern(struct namer *namer, struct frame frame) {
    g_autofree char *label = NULL;
    if (frame.kind == FRAME_SCRIPT && frame.file)
        label = g_strdup_printf(frame.line ? "%s (%s:%u)" : "%s (%s)", frame.name, frame.file, frame.line);
    frame.name = keep(namer, frame.name);
    frame.label = label ? keep(namer, label) : frame.name;
    frame.file = keep(namer, frame.file);
    frame.module = keep(namer, frame.module);
    void *id;
    if (g_hash_table_lookup_extended(namer->frame_ids, &frame, NULL, &id)) return GPOINTER_TO_UINT(id);
    g_hash_table_insert(namer->frame_ids, g_memdup2(&frame, sizeof frame),
                        GUINT_TO_POINTER(namer->result->frames->len));
    return g_array_append_val(namer->result->frames, frame)->len - 1;
}

uint32_t namer_marker(struct namer *namer, const char *label) {
    return intern(namer, (struct frame){.name = label, .kind = FRAME_MARKER, .owner = OWNER_RUNTIME});
}

static void add(struct namer *namer, struct frame frame, enum frame_role role,
                const struct runtime *runtime) {
    struct named_frame named = {intern(namer, frame), role, runtime};
    g_array_append_val(namer->named, named);
}

static void name_generated(struct namer *namer, const struct location *location, uint32_t position) {
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(struct generated_frame));
    const struct runtime *runtime =
        runtimes_name_running(&namer->naming, location->symbol, location->address, position, names);
    for (guint i = 0; i < names->len; i++) {
        struct generated_frame name = g_array_index(names, struct generated_frame, i);
        struct frame frame = {.name = name.function,
                              .file = name.file,
                              .line = name.line,
                              .kind = name.is_script ? FRAME_SCRIPT : FRAME_NATIVE,
                              .owner = path_in_package(name.file) ? OWNER_LIBRARY : name.owner,
                              .language = name.is_script ? runtime->language : NULL};
        add(namer, frame, name.role, runtime);
        g_free(name.function);
        g_free(name.file);
    }
}

static enum frame_owner owner_of(const struct location *location, const char *function, const char *file) {
    if (location->runtime) return OWNER_RUNTIME;
    return location->path ? native_owner(location->path, function, file) : OWNER_LIBRARY;
}

/* Returns whether it had a name. */
static bool name_native(struct namer *namer, const struct location *location) {
    const char *path = location->path ? location->path : "[unknown]";
    g_autofree char *module = g_path_get_basename(path);
    g_array_set_size(namer->native_frames, 0);
    if (location->module && location->method != STEP_UNREADABLE)
        native_frames_at(location->module, location->address, namer->native_frames);
    /* A deoptimizer makes up return addresses that are the first instruction of a builtin. */
    if (!namer->native_frames->len && location->module && location->method == STEP_BY_FRAME_POINTER)
        native_frames_at(location->module, location->address + 1, namer->native_frames);
    for (guint i = 0; i < namer->native_frames->len; i++) {
        const struct native_frame *native = &g_array_index(namer->native_frames, struct native_frame, i);
        g_autofree char *renamed = runtimes_rename_native(native->name);
        const char *name = renamed ? renamed : native->name;
        const struct runtime *runtime = location->runtime;
        enum frame_role role = native_role(module, name, &runtime);
        add(namer,
            (struct frame){.name = name,
                           .file = native->file,
                           .line = native->line,
                           .shape = native->shape,
                           .module = module,
                           .owner = owner_of(location, name, native->file)},
            role, runtime);
    }
    if (namer->native_frames->len) return true;
    g_autofree char *label = g_strdup_printf("%s+0x%" PRIx64, module, location->address);
    add(namer, (struct frame){.name = label, .module = module, .owner = owner_of(location, "", NULL)},
        ROLE_SHOWN, NULL);
    return false;
}

static uint32_t with_line(struct namer *namer, uint32_t id, uint32_t line) {
    void *key = (void *)((uint64_t)id << 32 | line), *known;
    if (g_hash_table_lookup_extended(namer->with_lines, key, NULL, &known)) return GPOINTER_TO_UINT(known);
    struct frame frame = g_array_index(namer->result->frames, struct frame, id);
    frame.line = line;
    id = intern(namer, frame);
    g_hash_table_insert(namer->with_lines, key, GUINT_TO_POINTER(id));
    return id;
}

static const struct named_frame *at_position(struct namer *namer, const struct location *location,
                                             uint32_t position) {
    void *key = (void *)((uint64_t)location->id << 32 | position), *index;
    if (!g_hash_table_lookup_extended(namer->by_position, key, NULL, &index)) {
        index = GUINT_TO_POINTER(namer->named->len);
        name_generated(namer, location, position);
        g_hash_table_insert(namer->by_position, key, index);
    }
    return &g_array_index(namer->named, struct named_frame, GPOINTER_TO_UINT(index));
}

static const char *label_of_marker(const struct stack_node *node) {
    switch (node->location) {
    case MARKER_WORK:
        return node->line == WORK_IS_AWAITED ? "[awaited work]" : "[queued work]";
    case MARKER_TOUCH:
        return node->line == TOUCH_IS_UNKNOWN ? "[reserved here, estimated]" : "[first touch, estimated]";
    case MARKER_GAP:
        return "[gap]";
    default:
        return "[truncated]";
    }
}

const struct named_frame *namer_frames(struct namer *namer, const struct stack_node *node, size_t *count) {
    *count = 1;
    if (node->location >= MARKER_FIRST) {
        namer->single = (struct named_frame){namer_marker(namer, label_of_marker(node)), ROLE_SHOWN, NULL};
        return &namer->single;
    }
    struct frame_run *run = &namer->by_location[node->location];
    const struct location *location = code_table_location(namer->code, node->location);
    if (!run->count) {
        run->first = namer->named->len;
        if (location->symbol) name_generated(namer, location, 0);
        struct quality *quality = &namer->result->quality;
        run->lacks_name = !location->symbol && !name_native(namer, location);
        ++*(run->lacks_name ? &quality->frames_unnamed : &quality->frames_named);
        run->count = namer->named->len - run->first;
    }
    if (node->line && location->position_offset) return at_position(namer, location, node->line);
    const struct named_frame *frames = &g_array_index(namer->named, struct named_frame, run->first);
    if (node->line) {
        namer->single =
            (struct named_frame){with_line(namer, frames->frame, node->line), frames->role, frames->runtime};
        return &namer->single;
    }
    *count = run->count;
    return frames;
}

bool namer_is_script(struct namer *namer, const struct stack_node *node) {
    if (node->location >= MARKER_FIRST || !code_table_location(namer->code, node->location)->symbol)
        return false;
    size_t count;
    const struct named_frame *named =
        namer_frames(namer, &(struct stack_node){.location = node->location}, &count);
    return named->role != ROLE_PLUMBING &&
           g_array_index(namer->result->frames, struct frame, named->frame).kind != FRAME_NATIVE;
}

bool namer_lacks_name(const struct namer *namer, uint32_t location) {
    return namer->by_location[location].lacks_name;
}
