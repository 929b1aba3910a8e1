#include "symbolizer/scan/globals.h"

#include "base/matching.h"
#include "base/wide_keys.h"
#include "symbolizer/debug_files/debug_file.h"
#include "symbolizer/debug_files/original.h"
#include "symbolizer/symbols/demangle.h"
#include "symbolizer/symbols/native.h"
#include "symbolizer/unwind/code.h"

bool is_system_file(const char *path) { return STARTS_WITH(file_name_of(path), LIBC_PREFIX, LOADER_PREFIX); }

static const struct placement *placement_at(const struct profile_process *process, uint64_t address,
                                            uint64_t ticks) {
    for (; process; ticks = process->forked_at, process = process->forked_from) {
        const struct placement *found =
            placements_find(&process->placements, address, ticks, &(uint64_t){UINT64_MAX});
        if (found) return found;
    }
    return NULL;
}

/* The process can have another root, and the file another content by now. */
static struct elf_file *open_placed(const struct capture *capture, const struct placement *placement,
                                    char **path) {
    g_autoptr(GPtrArray) pinned = g_ptr_array_new(), paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(placement->path));
    g_ptr_array_add(paths, g_strdup_printf("/proc/%u/root%s", capture->proc_id, placement->path));
    g_ptr_array_add(paths, g_strdup_printf("/proc/%u/exe", capture->proc_id));
    return original_open(pinned, placement->identity, paths, NULL, path);
}

static bool find_extent(struct loaded_file *file, const struct area *code) {
    bool is_placed = false;
    file->start = UINT64_MAX;
    for (const Elf64_Phdr *each = file->elf->segments; each < file->elf->segments + file->elf->segment_count;
         each++) {
        file->is_program |= each->p_type == PT_INTERP && !file->is_system;
        if (each->p_type != PT_LOAD) continue;
        file->start = MIN(file->start, each->p_vaddr);
        file->end = MAX(file->end, each->p_vaddr + each->p_memsz);
        if (is_placed || !(each->p_flags & PF_X) || code->offset >= each->p_offset + each->p_filesz) continue;
        file->bias = code->start - code->offset - (each->p_vaddr - each->p_offset);
        is_placed = true;
    }
    file->start += file->bias;
    file->end += file->bias;
    return is_placed;
}

static void clear_file(void *data) {
    struct loaded_file *file = data;
    g_clear_pointer(&file->elf, elf_file_free);
    g_clear_pointer(&file->variables, symbol_table_free);
    g_clear_pointer(&file->thread_locals, symbol_table_free);
    g_free(file->path);
}

/* Code can be mapped a second time, with no data beside it. */
static bool is_loaded(const struct loaded_file *file, const struct capture *capture,
                      const struct area *code) {
    const struct area *first = areas_find(capture->areas, file->start);
    return first && !strcmp(first->identity, code->identity) && !first->offset;
}

void globals_init(struct globals *globals, const struct capture *capture,
                  const struct profile_process *process) {
    *globals = (struct globals){g_array_new(FALSE, FALSE, sizeof(struct loaded_file)),
                                g_hash_table_new_full(wide_key_hash, NULL, NULL, g_free)};
    g_array_set_clear_func(globals->files, clear_file);
    uint64_t covered = 0;
    for (const struct area *area = areas_first(capture->areas); area->end; area++) {
        if (!area->has_file || area->protection[2] != 'x' || area->start < covered) continue;
        const struct placement *placement = placement_at(process, area->start, capture->stopped);
        if (!placement || !placement->path || !placement->identity) continue;
        struct loaded_file file = {.name = file_name_of(placement->path),
                                   .is_memtrack = placement->is_memtrack,
                                   .is_system = is_system_file(placement->path)};
        file.elf = open_placed(capture, placement, &file.path);
        if (file.elf && find_extent(&file, area) && is_loaded(&file, capture, area)) {
            g_array_append_val(globals->files, file);
            covered = file.end;
        } else {
            clear_file(&file);
        }
    }
}

void globals_deinit(struct globals *globals) {
    g_array_unref(globals->files);
    g_hash_table_unref(globals->vtable_types);
}

static struct symbol_table *read_table(const struct elf_file *file, const struct elf_file *debug,
                                       enum symbol_kind kind) {
    g_autoptr(GByteArray) nothing = g_byte_array_new();
    g_autoptr(GBytes) encoded = symbol_table_encode(file, debug, kind, nothing);
    return encoded ? symbol_table_parse(encoded) : NULL;
}

static void read_names(struct loaded_file *file) {
    if (file->has_read_names) return;
    file->has_read_names = true;
    g_autofree char *found = NULL;
    g_autoptr(ElfFile) debug = elf_file_section_of_type(file->elf, SHT_SYMTAB)
                                   ? NULL
                                   : debug_file_find(NULL, file->elf, file->path, &found);
    file->variables = read_table(file->elf, debug, SYMBOLS_OF_DATA);
    if (file->is_program) file->thread_locals = read_table(file->elf, debug, SYMBOLS_OF_THREADS);
}

static char *readable(const struct symbol_table *table, uint64_t address) {
    const char *symbol = table ? symbol_table_find(table, address) : NULL;
    g_autofree char *name = symbol ? demangle(symbol) : NULL;
    return name ? native_name_shorten(name) : NULL;
}

char *globals_name_variable(struct loaded_file *file, uint64_t address) {
    read_names(file);
    g_autofree char *name = readable(file->variables, address - file->bias);
    return g_strdup_printf("%s (%s)", name ? name : "[a global]", file->name);
}

char *globals_name_thread_local(struct loaded_file *file, uint64_t offset) {
    read_names(file);
    g_autofree char *name = readable(file->thread_locals, offset);
    return name ? g_strdup_printf("%s (thread-local)", name) : g_strdup("[thread-local data]");
}

static char *name_type(struct loaded_file *file, uint64_t address) {
    read_names(file);
    const char *symbol = file->variables ? symbol_table_find(file->variables, address - file->bias) : NULL;
    g_autofree char *name = STARTS_WITH(symbol, "_ZTV") ? demangle(symbol) : NULL;
    const char *type = name ? text_after(name, "vtable for ") : NULL;
    return type ? native_name_shorten(type) : NULL;
}

const char *globals_type_of(struct globals *globals, uint64_t first_word) {
    for (guint i = 0; i < globals->files->len; i++) {
        struct loaded_file *file = &g_array_index(globals->files, struct loaded_file, i);
        if (first_word < file->start || first_word >= file->end) continue;
        void *type;
        if (!g_hash_table_lookup_extended(globals->vtable_types, (void *)first_word, NULL, &type))
            g_hash_table_insert(globals->vtable_types, (void *)first_word,
                                type = name_type(file, first_word));
        return type;
    }
    return NULL;
}
