/* Node, with V8 and libuv. */
#include "common/runtimes/node/line_table.h"
#include "symbolizer/runtimes/node/deoptimizer.h"
#include "symbolizer/runtimes/node/source_maps.h"
#include "symbolizer/runtimes/runtime.h"

#define PACKAGE_FOLDER "/node_modules/"

static void *open_run(const struct profile *profile) { return run_scripts_new(profile); }
static void close_run(void *run) { run_scripts_free(run); }
static void harvest(void *run) { source_maps_harvest(run); }

static const struct scripts *scripts_of(const struct run_scripts *run,
                                        const struct profile_process *process) {
    return process->index < run->by_process->len ? run->by_process->pdata[process->index] : NULL;
}

static void add_lines(const struct metadata *metadata, void *lines) { code_lines_add(lines, metadata); }

static void amend_code(void *state, const struct profile_process *process, struct jit_code *code) {
    const struct run_scripts *run = state;
    const struct scripts *scripts = scripts_of(run, process);
    if (!scripts) return;
    code_lines_begin(scripts_code_lines(scripts), code);
    process_read_code_lines(run->profile, process, add_lines, scripts_code_lines(scripts));
    scripts_amend_code(scripts, code);
}

static void add_needed_code(void *run, const struct profile_process *process, struct needed_code *needed) {
    const struct scripts *scripts = scripts_of(run, process);
    if (scripts) code_lines_list_inlined(scripts_code_lines(scripts), needed);
}

static void *naming_new(void *run, char **search_paths, GPtrArray *warnings) {
    return source_maps_new(run, search_paths, warnings);
}

static void naming_free(void *maps) { source_maps_free(maps); }

static enum frame_role script_role(const char *file) {
    if (STARTS_WITH(file, "node:diagnostics_channel", "node:internal/main/run_main_module"))
        return ROLE_PLUMBING;
    return STARTS_WITH(file, "node:internal/modules/", "node:internal/bootstrap/realm") ? ROLE_IMPORT
                                                                                        : ROLE_SHOWN;
}

static bool name_place(void *maps, struct running_place place, struct generated_frame *frame) {
    const struct jit_symbol *symbol = place.function;
    struct jit_name name;
    jit_name_init(&name, symbol->name);
    name.running_line = place.line;
    name.running_column = place.column;
    if (name.kind == JIT_OTHER) {
        jit_name_deinit(&name);
        return false;
    }
    /* A package's map can name its sources as if they were not in a package. */
    bool is_library = name.kind == JIT_WASM || CONTAINS(name.file, PACKAGE_FOLDER);
    if (name.kind == JIT_JS) source_maps_apply(maps, symbol->context, &name);
    if (name.file && !*name.file) g_clear_pointer(&name.file, g_free);
    *frame = (struct generated_frame){
        .function = name.function,
        .file = name.file,
        .line = name.line,
        .is_script = name.kind != JIT_BUILTIN,
        .owner = is_library                                      ? OWNER_LIBRARY
                 : !name.file || STARTS_WITH(name.file, "node:") ? OWNER_RUNTIME
                                                                 : OWNER_USER,
        .role = name.kind == JIT_BUILTIN ? ROLE_PLUMBING : script_role(name.file),
    };
    return true;
}

static bool is_programs_script(const struct jit_symbol *symbol) {
    struct jit_name name;
    jit_name_init(&name, symbol->name);
    bool is_programs = name.kind == JIT_JS && name.file && *name.file && !STARTS_WITH(name.file, "node:");
    jit_name_deinit(&name);
    return is_programs;
}

/* Without tables of lines, a frame has the line of its definition. */
static bool name_generated(void *maps, const struct jit_symbol *symbol, struct generated_frame *frame) {
    return name_place(maps, (struct running_place){.function = symbol}, frame);
}

static bool name_running(void *maps, const struct jit_symbol *symbol, uint64_t address, uint32_t position,
                         GArray *frames) {
    struct code_lines *lines = symbol->context ? scripts_code_lines(symbol->context) : NULL;
    if (!lines || !code_lines_are_recorded(lines)) return false;
    g_autoptr(GArray) places = code_lines_find(lines, symbol, address, position);
    for (guint i = 0; i < places->len; i++) {
        struct running_place place = g_array_index(places, struct running_place, i);
        struct generated_frame frame;
        if (!name_place(maps, place, &frame)) return i > 0;
        if (!place.line) frame.line = 0;
        g_array_append_val(frames, frame);
    }
    return true;
}

static int8_t position_offset(const struct jit_symbol *symbol) {
    return jit_name_is_interpreted(symbol->name) ? V8_FRAME_POSITION : 0;
}

static bool is_libuv(const char *path) { return STARTS_WITH(file_name_of(path), "libuv."); }

static enum frame_role native_role(const char *module_name, bool is_own_file, const char *function) {
    if (is_own_file || is_libuv(module_name)) {
        if (!strcmp(function, "worker")) return ROLE_POOL_THREAD;
        if (strstr(function, "PlatformWorkerThread")) return ROLE_ENGINE_THREAD;
    }
    bool dispatches =
        STARTS_WITH(function, "Builtins_", "v8::internal::Builtin_HandleApi",
                    "v8::internal::FunctionCallbackArguments::Call",
                    "v8::internal::Execution::", "v8::internal::(anonymous namespace)::Invoke") ||
        CONTAINS(function, "HandleApiCallHelper");
    return dispatches ? ROLE_PLUMBING : ROLE_SHOWN;
}

static const char *pool_work_root(const char *function) {
    if (CONTAINS(function, "uv__queue_work", "ScheduleWork")) return NULL;
    if (CONTAINS(function, "Zlib", "Brotli", "Zstd", "Compression")) return "[thread pool: zlib]";
    if (CONTAINS(function, "crypto::")) return "[thread pool: crypto]";
    if (STARTS_WITH(function, "uv__fs_")) return "[thread pool: file system]";
    if (STARTS_WITH(function, "uv__getaddrinfo", "uv__getnameinfo")) return "[thread pool: DNS]";
    return STARTS_WITH(function, "node::") ? "[thread pool: other work]" : "[thread pool: native addon]";
}

/* V8 maps pages for WebAssembly's memories and for its own tables too, but not through this class. */
static bool is_heap_page(const struct frame *const *callers, size_t count, uint64_t size) {
    (void)size;
    for (size_t i = 0; i < count; i++)
        if (CONTAINS(callers[i]->name, "v8::internal::MemoryAllocator::")) return true;
    return false;
}

static const struct heap_pages heap_pages = {
    .recognise = is_heap_page,
    .bookkeepers = STRINGS("v8::internal::MemoryAllocator::*", "v8::internal::MemoryChunk::*",
                           "v8::internal::MutablePage*", "v8::internal::Page*",
                           "v8::internal::Heap::CollectGarbage*", "v8::internal::IncrementalMarking::*"),
    .json_key = "v8_heap_bytes",
    .remainder = "[V8 heap: free]",
    .hint =
        "V8's pages, each charged to the line that needed a new one, since their objects were not sampled.",
};

const struct language js_language = {
    .id = "js",
    .title = "JS",
    .page_colour = "#e69f00",
    .svg_colour = "#f8dc9c",
    .svg_user_colour = "#e69f00",
    .source_endings = STRINGS(".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"),
    .anonymous_names = STRINGS("(anonymous)"),
};

const struct runtime node_runtime = {
    .name = RUNTIME_V8,
    .language = &js_language,
    /* These serve where the preload did not point out the file, as for a libnode that came by `dlopen`. */
    .file_names = STRINGS("libnode.*", "node", "nodejs"),
    .open = open_run,
    .close = close_run,
    .amend_code = amend_code,
    .add_needed_code = add_needed_code,
    .harvest = harvest,
    .keeps_frame_pointers = true, /* V8's builtins have no CFI */
    .deoptimizer = &v8_deoptimizer,
    .is_programs_script = is_programs_script,
    .naming_new = naming_new,
    .naming_free = naming_free,
    .name_generated = name_generated,
    .name_running = name_running,
    .position_offset = position_offset,
    .folds_generated_code = true,
    .usual_position_offset = V8_FRAME_POSITION,
    .package_folders = STRINGS(PACKAGE_FOLDER),
    .allocator_wrappers =
        STRINGS("uv__malloc", "uv__calloc", "uv__realloc", "v8::base::OS::SetPermissions*",
                "v8::base::OS::Allocate*", "v8::base::PageAllocator::*", "v8::base::BoundedPageAllocator::*",
                "v8::internal::VirtualMemory::*", "v8::internal::MemoryAllocator::*"),
    .bundles_module = is_libuv,
    .native_role = native_role,
    .background_root = "[V8 background threads]",
    .pool_work_root = pool_work_root,
    .heap_pages = &heap_pages,
};
