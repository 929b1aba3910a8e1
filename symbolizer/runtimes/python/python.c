/* CPython. Its functions are named `py::Qualified.name:file`, by the preload and by its own trampolines
 * alike. */
#include "symbolizer/runtimes/python/cython.h"
#include "symbolizer/runtimes/runtime.h"

#define TRAMPOLINE_PREFIX "py::"

static enum frame_owner script_owner(const char *file) {
    return !file || STARTS_WITH(file, "<frozen ") || CONTAINS(file, "/lib/python3", "/lib64/python3")
               ? OWNER_RUNTIME
               : OWNER_USER;
}

static enum frame_role script_role(const char *file) {
    if (STARTS_WITH(file, "<frozen runpy>") ||
        (CONTAINS(file, "/lib/python3") && g_str_has_suffix(file, "/runpy.py")))
        return ROLE_PLUMBING;
    return STARTS_WITH(file, "<frozen importlib.", "<frozen zipimport>") ? ROLE_IMPORT : ROLE_SHOWN;
}

/* Only the file can hold a colon. */
static bool name_generated(void *naming G_GNUC_UNUSED, const struct jit_symbol *symbol,
                           struct generated_frame *frame) {
    const char *text = text_after(symbol->name, TRAMPOLINE_PREFIX);
    if (!text) return false;
    size_t length = strcspn(text, ":");
    char *file = text[length] && text[length + 1] ? g_strdup(text + length + 1) : NULL;
    *frame = (struct generated_frame){.function = length ? g_strndup(text, length) : g_strdup("(anonymous)"),
                                      .file = file,
                                      .is_script = true,
                                      .owner = script_owner(file),
                                      .role = script_role(file)};
    return true;
}

static bool bundles_module(const char *path) {
    return strstr(path, "/lib-dynload/") || STARTS_WITH(file_name_of(path), "python3", "libpython3");
}

/* Its own mimalloc is seen through its allocator interface. */
static bool is_interpreter(const char *module_name) { return CONTAINS(module_name, "python3"); }

static enum frame_role native_role(const char *module_name G_GNUC_UNUSED, bool is_own_file G_GNUC_UNUSED,
                                   const char *function) {
    bool dispatches = STARTS_WITH(
        function, "_PyEval_", "PyEval_Eval", "_PyFunction_Vectorcall", "PyObject_Vectorcall",
        "_PyObject_Vectorcall", "PyObject_Call", "_PyObject_Call", "_PyObject_FastCall",
        "_PyObject_MakeTpCall", "PyVectorcall_", "_PyVectorcall_", "_Py_VectorCall", "_Py_BuiltinCall",
        "_PyCallMethodDescriptor", "cfunction_", "method_vectorcall", "call_function", "do_call_core",
        "function_code_fastcall", "type_call", "py_trampoline_evaluator", "_TAIL_CALL_");
    return dispatches ? ROLE_PLUMBING : ROLE_SHOWN;
}

/* Arenas are told by their size, since a stripped Python does not name the function that maps them. */
static bool is_arena(const struct frame *const *callers, size_t count, uint64_t size) {
    (void)count;
    const struct frame *mapper = callers[0];
    enum { ARENA_BYTES = 1 << 20, OLD_ARENA_BYTES = 256 << 10 };
    return (size == ARENA_BYTES || size == OLD_ARENA_BYTES) && mapper->owner == OWNER_RUNTIME &&
           is_interpreter(mapper->module);
}

static const struct heap_pages arenas = {
    .recognise = is_arena,
    .json_key = "python_arena_bytes",
    .remainder = "[Python heap: free]",
    .hint =
        "Python's arenas of small objects, each charged to the line that needed a new one.\n"
        "The objects themselves were not sampled: see MEMTRACK_OBJECTS.",
};

const struct language python_language = {
    .id = "python",
    .title = "Python",
    .page_colour = "#56b4e9",
    .svg_colour = "#9bd9bd",
    .svg_user_colour = "#14a87e",
    .source_endings = STRINGS(".py", ".pyx"),
};

const struct runtime python_runtime = {
    .name = "Python",
    .language = &python_language,
    .trampoline_prefix = TRAMPOLINE_PREFIX,
    .stack_switchers = STRINGS("_greenlet.*"),
    .name_generated = name_generated,
    .rename_native = cython_name,
    .package_folders = STRINGS("/site-packages/", "/dist-packages/"),
    .allocator_wrappers =
        STRINGS("PyObject_Malloc", "PyObject_Calloc", "PyObject_Realloc", "_PyObject_Malloc",
                "_PyObject_Calloc", "_PyObject_Realloc", "_PyObject_New*", "_PyObject_GC_New*",
                "_PyObject_GC_Alloc", "PyType_GenericAlloc", "_PyType_AllocNoTrack", "PyMem_*", "_PyMem_*"),
    .bundles_module = bundles_module,
    .sees_allocator_in = is_interpreter,
    .native_role = native_role,
    .heap_pages = &arenas,
};
