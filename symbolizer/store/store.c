#include "symbolizer/store/store.h"

#include <errno.h>

#include "base/matching.h"
#include "symbolizer/debug_files/original.h"
#include "symbolizer/store/folder.h"
#include "symbolizer/store/harvest.h"
#include "symbolizer/store/late_debug_data.h"
#include "symbolizer/store/stored.h"

struct module_store {
    char *folder;
    struct debug_search *search;
    GMutex lock;
    GHashTable *modules; /* struct module_identity -> struct module */
};

/* No file stays open between calls: a profile can have more modules than a process has descriptors. */
struct module {
    const char *folder;
    struct debug_search *search;
    struct module_identity identity;
    const char *path; /* the first of `paths` */
    void *attachment;
    GDestroyNotify destroy_attachment;

    GMutex lock;         /* guards the rest */
    GPtrArray *paths;    /* every path that it ran under */
    GPtrArray *problems; /* kept, since callers hold on to them */
    const char *problem;
    bool store_tried; /* a full disk is not filled again for each part */
    bool sought_debug_data;
    bool add_debug_data_on_load; /* better data was found, but could not be stored */
    bool segments_tried, cfi_tried;
    GArray *segments;
    struct cfi_table *cfi;
    struct module_sources sources;
    GStringChunk *origins; /* their strings; NULL until they are known */
};

static guint identity_hash(const void *identity) { return (guint)module_identity_hash(identity); }

static gboolean identity_equal(const void *left, const void *right) { return same_identity(left, right); }

static struct module *module_new(const struct module_store *store, const char *path,
                                 const struct module_identity *identity) {
    struct module *module = g_new0(struct module, 1);
    module->folder = store->folder;
    module->search = store->search;
    module->identity = *identity;
    g_mutex_init(&module->lock);
    module->paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(module->paths, g_strdup(path));
    module->path = module->paths->pdata[0];
    module->problems = g_ptr_array_new_with_free_func(g_free);
    return module;
}

static void module_free(void *data) {
    struct module *module = data;
    if (module->attachment) module->destroy_attachment(module->attachment);
    g_clear_pointer(&module->cfi, cfi_table_free);
    g_clear_pointer(&module->segments, g_array_unref);
    g_clear_pointer(&module->origins, g_string_chunk_free);
    g_ptr_array_unref(module->problems);
    g_ptr_array_unref(module->paths);
    g_mutex_clear(&module->lock);
    g_free(module);
}

bool module_search_check(const struct module_search *search, GError **error) {
    return debug_search_check(search->paths, search->debuginfod, error);
}

struct module_store *module_store_new(const char *profile_folder, const struct module_search *search) {
    struct module_store *store = g_new0(struct module_store, 1);
    store->folder = g_build_filename(profile_folder, MODULES_FOLDER, NULL);
    if (search) store->search = debug_search_new(search->paths, search->debuginfod);
    g_mutex_init(&store->lock);
    store->modules = g_hash_table_new_full(identity_hash, identity_equal, NULL, module_free);
    return store;
}

void module_store_free(struct module_store *store) {
    if (!store) return;
    g_hash_table_unref(store->modules);
    g_mutex_clear(&store->lock);
    g_clear_pointer(&store->search, debug_search_free);
    g_free(store->folder);
    g_free(store);
}

static void add_path(struct module *module, const char *path) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&module->lock);
    if (g_ptr_array_find_with_equal_func(module->paths, path, g_str_equal, NULL)) return;
    g_ptr_array_add(module->paths, g_strdup(path));
    /* What was missing under the other paths may be found under this one. */
    module->sought_debug_data = false;
    if (module->segments) return;
    module->segments_tried = module->cfi_tried = false;
    module->problem = NULL;
}

struct module *module_store_get(struct module_store *store, const char *path,
                                const struct module_identity *identity) {
    g_mutex_lock(&store->lock);
    struct module *module = g_hash_table_lookup(store->modules, identity);
    if (!module) {
        module = module_new(store, path, identity);
        g_hash_table_insert(store->modules, &module->identity, module);
    }
    g_mutex_unlock(&store->lock);
    if (strcmp(path, module->path) != 0) add_path(module, path);
    return module;
}

/* Takes the sentence over. */
static void set_problem(struct module *module, char *sentence) {
    if (!g_strcmp0(module->problem, sentence)) {
        g_free(sentence);
        return;
    }
    g_ptr_array_add(module->problems, sentence);
    module->problem = sentence;
}

void module_parts_deinit(struct module_parts *parts) {
    for (size_t i = 0; i < PART_COUNT; i++) g_clear_pointer(&parts->bytes[i], g_bytes_unref);
}

static const char *origin_of(struct module *module, const struct part *part) {
    return part->source ? g_string_chunk_insert_const(module->origins, part->origin) : NULL;
}

static void note_sources(struct module *module, const struct contents *contents) {
    if (!module->origins) module->origins = g_string_chunk_new(256);
    const struct part *parts = contents->parts;
    module->sources = (struct module_sources){
        .symbols = origin_of(module, &parts[PART_SYMBOLS]),
        .unwind = origin_of(module, &parts[parts[PART_EH_FRAME].source ? PART_EH_FRAME : PART_DEBUG_FRAME]),
        .lines = origin_of(module, &parts[PART_DEBUG_LINE]),
        .has_all_symbols = contents->has_all_symbols,
    };
}

/* With a NULL `out` the parts are only checked. */
static bool load_parts(struct module *module, const struct contents *contents, unsigned wanted,
                       struct module_parts *out) {
    struct module_parts parts = {.machine = contents->machine};
    for (size_t i = 0; i < PART_COUNT; i++) {
        if (!(wanted & 1u << i) || !contents->parts[i].source) continue;
        g_autoptr(GBytes) bytes = part_load(&contents->parts[i]);
        if (!bytes) {
            module_parts_deinit(&parts);
            return false;
        }
        if (out) parts.bytes[i] = g_steal_pointer(&bytes);
        parts.addresses[i] = contents->parts[i].address;
    }
    if (!out) return true;
    *out = parts;
    if (!module->segments) module->segments = g_array_ref(contents->segments);
    return true;
}

/* On failure errno is as `original_open` leaves it. */
static struct elf_file *find_original(const struct module *module, char **path) {
    GPtrArray *pinned = folder_find(module->folder, &module->identity, MODULE_PINNED_SUFFIX);
    struct elf_file *file = original_open(pinned, &module->identity, module->paths, module->search, path);
    int error = errno;
    g_ptr_array_unref(pinned);
    errno = error;
    return file;
}

static bool add_late_debug_data(const struct module *module, struct contents *stored) {
    bool has_more_units = late_debug_data_add_split_units(stored, module->path, module->search);
    if (!late_debug_data_can_help(stored)) return has_more_units;
    g_autofree char *path = NULL;
    g_autoptr(ElfFile) file = find_original(module, &path);
    return late_debug_data_add(stored, file, file ? path : module->path, module->search) || has_more_units;
}

/* The old parts are checked before they are copied, since the copy gets new checksums. */
static void add_debug_data_to_stored(struct module *module, const char *path, struct contents *stored) {
    module->sought_debug_data = true;
    module->add_debug_data_on_load =
        add_late_debug_data(module, stored) &&
        !(load_parts(module, stored, PARTS_ALL, NULL) && folder_store(module->folder, path, stored));
}

static bool load_stored(struct module *module, unsigned wanted, struct module_parts *out) {
    g_autoptr(GPtrArray) paths = folder_find(module->folder, &module->identity, "");
    for (size_t i = 0; i < paths->len; i++) {
        g_autoptr(Source) source = source_open(paths->pdata[i]);
        g_autoptr(Contents) contents = source ? stored_parse(source) : NULL;
        if (!contents || !same_identity(&contents->identity, &module->identity)) continue;
        if (!module->sought_debug_data)
            add_debug_data_to_stored(module, paths->pdata[i], contents);
        else if (module->add_debug_data_on_load)
            add_late_debug_data(module, contents);
        if (!load_parts(module, contents, wanted, out)) continue;
        note_sources(module, contents);
        return true;
    }
    return false;
}

/* On failure sets errno. */
static struct elf_file *open_original(const struct module *module, char **path) {
    struct elf_file *file = find_original(module, path);
    if (file) return file;
    int error = errno;
    file = original_download(&module->identity, module->search, path);
    errno = error;
    return file;
}

static void explain_missing(struct module *module, int error) {
    g_autoptr(GPtrArray) stored = folder_find(module->folder, &module->identity, "");
    g_autofree char *original = error == ESTALE   ? g_strdup("has changed since the run")
                                : error == ENOENT ? g_strdup("is gone")
                                                  : g_strdup_printf("cannot be read (%s)", g_strerror(error));
    const char *copy = stored->len ? "its copy in the profile is damaged or from another version of memtrack"
                                   : "the profile has no copy of it";
    set_problem(module, g_strdup_printf("%s %s, and %s.", module->path, original, copy));
}

static bool store_module(struct module *module, const struct elf_file *file, const char *path) {
    module->store_tried = true;
    char key[MODULE_KEY_SIZE];
    module_key(module->path, &module->identity, key);
    g_autoptr(GPtrArray) damaged = folder_find(module->folder, &module->identity, "");
    g_autofree char *target =
        damaged->len ? g_strdup(damaged->pdata[0]) : g_build_filename(module->folder, key, NULL);
    g_autoptr(Contents) contents = harvest_contents(file, path, module->search, PARTS_ALL);
    if (source_changed(file->source) || !folder_store(module->folder, target, contents)) return false;
    folder_remove_pinned(module->folder, &module->identity);
    return true;
}

static bool load(struct module *module, unsigned wanted, struct module_parts *out) {
    if (load_stored(module, wanted, out)) return true;
    g_autofree char *path = NULL;
    g_autoptr(ElfFile) file = open_original(module, &path);
    if (!file) {
        int error = errno;
        /* Another process may just have replaced the pinned copy with a stored one. */
        if (load_stored(module, wanted, out)) return true;
        explain_missing(module, error);
        return false;
    }
    if (!module->store_tried && store_module(module, file, path) && load_stored(module, wanted, out))
        return true;
    g_autoptr(Contents) contents = harvest_contents(file, path, module->search, wanted);
    if (load_parts(module, contents, wanted, out)) return true;
    set_problem(module, g_strdup_printf("%s or its debug file has a damaged section.", path));
    return false;
}

bool module_parts_init(struct module *module, unsigned wanted, struct module_parts *out) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&module->lock);
    return load(module, wanted, out);
}

bool module_harvest(struct module *module) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&module->lock);
    /* A pinned copy may be the last one, so it goes only if the whole stored module is intact. */
    g_autoptr(GPtrArray) pinned = folder_find(module->folder, &module->identity, MODULE_PINNED_SUFFIX);
    if (load_stored(module, pinned->len ? PARTS_ALL : 0, NULL)) {
        if (pinned->len) folder_remove_pinned(module->folder, &module->identity);
        return true;
    }
    g_autofree char *path = NULL;
    g_autoptr(ElfFile) file = open_original(module, &path);
    return (file && store_module(module, file, path)) || load_stored(module, 0, NULL);
}

const char *module_path(const struct module *module) { return module->path; }

const char *module_file_name(const struct module *module) { return file_name_of(module->path); }

static void need_segments(struct module *module) {
    if (module->segments || module->segments_tried) return;
    module->segments_tried = true;
    struct module_parts none;
    load(module, 0, &none);
}

const char *module_problem(struct module *module) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&module->lock);
    need_segments(module);
    return module->problem;
}

struct module_sources module_sources(struct module *module) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&module->lock);
    if (module->origins || load_stored(module, 0, NULL)) return module->sources;
    g_autofree char *path = NULL;
    g_autoptr(ElfFile) file = open_original(module, &path);
    g_autoptr(Contents) contents = file ? harvest_contents(file, path, module->search, PARTS_ALL) : NULL;
    if (contents) note_sources(module, contents);
    return module->sources;
}

/* A mapping starts on a page boundary, which can lie before its segment. Pages have 4, 16 or 64 KiB. */
static bool starts_first_page(const struct load_segment *segment, uint64_t file_offset) {
    for (uint64_t page = 4 << 10; page <= 64 << 10; page *= 4)
        if (file_offset == (segment->offset & -page)) return true;
    return false;
}

bool module_address_at(struct module *module, uint64_t file_offset, uint64_t *address) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&module->lock);
    need_segments(module);
    const struct load_segment *best = NULL;
    for (size_t i = 0; module->segments && i < module->segments->len; i++) {
        const struct load_segment *segment = &g_array_index(module->segments, struct load_segment, i);
        if (!(segment->flags & PF_X)) continue;
        if (file_offset - segment->offset < segment->file_size) {
            best = segment;
            break;
        }
        if (!best && starts_first_page(segment, file_offset)) best = segment;
    }
    if (best) *address = best->address + (file_offset - best->offset);
    return best != NULL;
}

struct cfi_table *module_cfi(struct module *module) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&module->lock);
    if (module->cfi_tried) return module->cfi;
    module->cfi_tried = true;
    g_auto(ModuleParts) parts = {0};
    if (!load(module, PARTS_UNWIND, &parts)) return NULL;
    module->cfi = cfi_table_new(&(struct cfi_sections){
        .machine = parts.machine,
        .eh_frame = parts.bytes[PART_EH_FRAME],
        .eh_frame_address = parts.addresses[PART_EH_FRAME],
        .eh_frame_hdr = parts.bytes[PART_EH_FRAME_HDR],
        .eh_frame_hdr_address = parts.addresses[PART_EH_FRAME_HDR],
        .debug_frame = parts.bytes[PART_DEBUG_FRAME],
    });
    return module->cfi;
}

void *module_attachment(const struct module *module) { return module->attachment; }

void module_attach(struct module *module, void *attachment, GDestroyNotify destroy) {
    module->attachment = attachment;
    module->destroy_attachment = destroy;
}
