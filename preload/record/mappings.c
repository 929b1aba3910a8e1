#include "preload/record/mappings.h"

#include "preload/process/allocator_libraries.h"
#include "preload/process/isolated_call.h"
#include "preload/process/libc.h"
#include "preload/process/log.h"
#include "preload/process/maps_file.h"
#include "preload/process/module_files.h"
#include "preload/process/process.h"
#include "preload/process/symbols.h"
#include "preload/record/recorder.h"
#include "preload/stack/code_map.h"

enum { PLACEMENTS_MAX = 8192 };

struct placement {
    uint64_t start, end, offset, inode;
    bool of_object; /* the loader mapped it */
};

/* In order of address, as the kernel lists them. A scan fills the other table, and then they swap. */
static struct table {
    size_t count;
    struct placement entries[PLACEMENTS_MAX];
} tables[2];
static unsigned current;

static atomic_bool lock;
static THREAD_LOCAL bool holds_lock;
static bool loader_is_hidden;
static uint64_t scanned_objects;
_Atomic uint32_t mappings_loader_changes;
void (*mappings_on_loading)(const struct link_map *object);

void mappings_init(void) {
    loader_is_hidden = ON_MUSL || defined_ahead("malloc");
    if (ON_MUSL) return;
    loader_code = loader_is_hidden ? (struct range){0, UINT64_MAX} : object_range(loader_object());
}

void mappings_see_loader(void) {
    if (ON_MUSL) return;
    loader_is_hidden = false;
    loader_code = object_range(loader_object());
}

bool mappings_lock(void) {
    if (holds_lock) return false;
    holds_lock = true;
    spin_lock(&lock);
    return true;
}

void mappings_unlock(void) {
    spin_unlock(&lock);
    holds_lock = false;
}

static void record_placed(const struct mapping *mapping, const char *path,
                          const struct module_identity *identity) {
    bool own = range_holds(&process.own_code, mapping->start);
    if (own) {
        struct text text = text_over(process.own_path, sizeof process.own_path);
        text_add(&text, path);
    }
    record_metadata(&(struct metadata){
        .kind = METADATA_PLACE,
        .text = metadata_string(path),
        .place = {mapping->start,
                  mapping->end,
                  mapping->offset,
                  own,
                  identity->file_size,
                  identity->modified_ns,
                  {(const char *)identity->build_id, identity->build_id_size}},
    });
}

static void log_mapping(const struct mapping *mapping) {
    char buffer[64];
    struct text range = text_over(buffer, sizeof buffer);
    text_add_number(&range, mapping->start, 16);
    text_add(&range, "-");
    text_add_number(&range, mapping->end, 16);
    text_add(&range, " offset ");
    text_add_number(&range, mapping->offset, 16);
    log_line("executable mapping ", buffer, " ", mapping->path);
}

struct scan {
    const struct table *before;
    struct table *after;
    size_t next_before;
};

static address_test *list_check(void) {
    return loader_is_hidden && !is_single_threaded() ? address_is_readable : NULL;
}

/* Programs swap an object's code for a copy on huge pages. It is the same code while the object is loaded. */
static bool outlives_its_mapping(const struct placement *placement) {
    return placement->of_object && loaded_object_covers(placement->start, list_check());
}

static void keep(struct scan *scan, struct placement placement) {
    static bool warned;
    if (scan->after->count < PLACEMENTS_MAX) {
        scan->after->entries[scan->after->count++] = placement;
    } else if (!warned) {
        warned = true;
        record_warning(
            "A process has more than 8,192 mappings of code. Frames in the later ones can be misnamed.");
    }
}

static const struct placement *next_old(const struct scan *scan) {
    return scan->next_before < scan->before->count ? &scan->before->entries[scan->next_before] : NULL;
}

static void unplace_next(struct scan *scan) {
    const struct placement *old = &scan->before->entries[scan->next_before++];
    uint64_t ticks = ticks_now();
    process.unplaced_at = ticks;
    record_metadata(&(struct metadata){
        .kind = METADATA_UNPLACE, .ticks = ticks, .place = {.start = old->start, .end = old->end}});
}

/* Decides on the old placements that end by `address`, and that no mapping has matched. */
static void settle_below(struct scan *scan, uint64_t address) {
    for (const struct placement *old; (old = next_old(scan)) && old->end <= address;) {
        if (!outlives_its_mapping(old)) {
            unplace_next(scan);
            continue;
        }
        keep(scan, *old);
        scan->next_before++;
    }
}

static bool is_part_of(const struct mapping *mapping, const struct placement *old) {
    return mapping->inode == old->inode && mapping->start - mapping->offset == old->start - old->offset &&
           mapping->start >= old->start && mapping->end <= old->end;
}

static void visit(const struct mapping *mapping, void *data) {
    struct scan *scan = data;
    code_map_add(mapping->start, mapping->end - mapping->start);
    if (!mapping->inode && strcmp(mapping->path, "[vdso]") != 0) return;

    settle_below(scan, mapping->start);
    const struct placement *old = next_old(scan);
    if (old && is_part_of(mapping, old)) {
        if (mapping->start == old->start && mapping->end == old->end) {
            keep(scan, *old);
            scan->next_before++;
            return;
        }
        if (outlives_its_mapping(old)) return;
    }

    struct module_identity identity = {0};
    const char *path = module_file_identify(mapping, &identity);
    /* Huge pages can be a file too, but not an ELF file. */
    if (!identity.file_size && old && old->start < mapping->end && outlives_its_mapping(old)) return;
    while ((old = next_old(scan)) && old->start < mapping->end) unplace_next(scan);
    keep(scan, (struct placement){mapping->start, mapping->end, mapping->offset, mapping->inode,
                                  path && loaded_object_covers(mapping->start, list_check())});
    if (path) record_placed(mapping, path, &identity);
    if (process.settings.debug) log_mapping(mapping);
}

static int scan_file(void *unused) {
    (void)unused;
    struct scan scan = {&tables[current], &tables[!current], 0};
    scan.after->count = 0;
    int error = maps_file_read(visit, &scan);
    if (error) return error;
    settle_below(&scan, UINT64_MAX);
    current = !current;
    return 0;
}

static void scan_locked(void) {
    static bool warned;
    int error = process_records() ? isolated_call(scan_file, NULL) : 0;
    if (!error || warned) return;
    warned = true;
    record_warning("A process could not read /proc/self/maps, so its stacks may be cut or unnamed: ",
                   error_text(error), ".");
}

static uint64_t objects_now(void) { return loaded_objects_hash(list_check()); }

void mappings_scan(void) {
    if (!mappings_lock()) return;
    scanned_objects = objects_now();
    scan_locked();
    mappings_unlock();
}

static void scan_if_objects_changed(bool by_loader) {
    static uint64_t offered_objects;
    if (!mappings_lock()) return;
    uint64_t objects = objects_now();
    if (objects != scanned_objects) {
        scanned_objects = objects;
        mappings_loader_changes++;
        scan_locked();
    }
    if (by_loader && objects != offered_objects) {
        offered_objects = objects;
        const struct link_map *object = mappings_on_loading ? object_being_added() : NULL;
        if (object) mappings_on_loading(object);
    }
    mappings_unlock();
}

void mappings_check_loader(void) {
    if (!loader_is_hidden || loader_is_busy()) scan_if_objects_changed(true);
}

void mappings_catch_up(void) {
    static _Atomic uint64_t seen_additions;
    if (!ON_MUSL) {
        if (loader_is_hidden) scan_if_objects_changed(false);
        return;
    }
    uint64_t additions = loader_additions();
    if (likely(additions == seen_additions) || holds_lock) return;
    scan_if_objects_changed(false);
    seen_additions = additions;
}

void mappings_removed(uint64_t start, uint64_t size) {
    if (!code_map_overlaps(start, size) || !mappings_lock()) return;
    const struct table *table = &tables[current];
    bool placed = false;
    for (size_t i = 0; i < table->count && !placed; i++)
        placed = table->entries[i].start < start + size && start < table->entries[i].end;
    if (placed) scan_locked();
    mappings_unlock();
}

bool mappings_after_fork(void) { return !holds_lock && atomic_exchange(&lock, false); }

void mappings_forget(void) {
    bool is_locked = mappings_lock();
    tables[current].count = 0;
    if (is_locked) mappings_unlock();
}
