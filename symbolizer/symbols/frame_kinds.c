#include "symbolizer/symbols/frame_kinds.h"

#include <glib.h>
#include <string.h>

#define STARTS_WITH(text, ...) matches_any(text, (const char *const[]){__VA_ARGS__, NULL}, true)
#define CONTAINS(text, ...) matches_any(text, (const char *const[]){__VA_ARGS__, NULL}, false)

static bool matches_any(const char *text, const char *const *parts, bool at_start) {
    for (; text && *parts; parts++)
        if (at_start ? g_str_has_prefix(text, *parts) : strstr(text, *parts) != NULL) return true;
    return false;
}

const char *path_in_package(const char *path) {
    static const char *const roots[] = {"/node_modules/", "/site-packages/", "/dist-packages/"};
    for (size_t i = 0; path && i < G_N_ELEMENTS(roots); i++)
        if (strstr(path, roots[i])) return g_strrstr(path, roots[i]) + strlen(roots[i]);
    return NULL;
}

enum frame_owner native_owner(const char *module_path, const char *function, const char *file) {
    const char *slash = strrchr(module_path, '/'), *name = slash ? slash + 1 : module_path;
    if (strstr(module_path, "/lib-dynload/") ||
        STARTS_WITH(name, "libc.so", "libc-2.", "ld-linux", "libm.so", "libpthread", "libdl.", "libstdc++",
                    "libc++", "libgcc_s", "libstd-", "[vdso]", "libuv.", "python3", "libpython3"))
        return OWNER_RUNTIME;
    if (STARTS_WITH(function, "std::", "__gnu_cxx::", "core::", "alloc::", "<alloc::", "<core::", "<std::",
                    "__rust", "__rdl_") ||
        !strcmp(function, "_start") || STARTS_WITH(file, "/rustc/") || CONTAINS(file, "/include/c++/"))
        return OWNER_RUNTIME;
    bool is_library =
        path_in_package(module_path) || (strstr(name, ".so") && CONTAINS(module_path, "/lib/", "/lib64/"));
    return is_library || CONTAINS(file, "/.cargo/registry/") ? OWNER_LIBRARY : OWNER_USER;
}

enum frame_owner script_owner(const char *file) {
    if (path_in_package(file)) return OWNER_LIBRARY;
    return !file || !*file || STARTS_WITH(file, "node:", "<frozen ") ||
                   CONTAINS(file, "/lib/python3", "/lib64/python3")
               ? OWNER_RUNTIME
               : OWNER_USER;
}

static bool is_plumbing(const char *function) {
    return STARTS_WITH(function, "Builtins_", "_PyEval_", "PyEval_Eval", "_PyFunction_Vectorcall",
                       "PyObject_Vectorcall", "_PyObject_Vectorcall", "PyObject_Call", "_PyObject_Call",
                       "_PyObject_FastCall", "_PyObject_MakeTpCall", "PyVectorcall_", "_PyVectorcall_",
                       "_Py_VectorCall", "_Py_BuiltinCall", "_PyCallMethodDescriptor", "cfunction_",
                       "method_vectorcall", "call_function", "do_call_core", "function_code_fastcall",
                       "type_call", "py_trampoline_evaluator", "_TAIL_CALL_",
                       "v8::internal::Builtin_HandleApi", "v8::internal::FunctionCallbackArguments::Call",
                       "v8::internal::Execution::", "v8::internal::(anonymous namespace)::Invoke") ||
           CONTAINS(function, "HandleApiCallHelper");
}

enum frame_role native_role(const char *module_name, bool is_node, const char *function) {
    if (is_node || STARTS_WITH(module_name, "libuv.")) {
        if (!strcmp(function, "worker")) return ROLE_POOL_THREAD;
        if (strstr(function, "PlatformWorkerThread")) return ROLE_ENGINE_THREAD;
    }
    return is_plumbing(function) ? ROLE_PLUMBING : ROLE_SHOWN;
}

enum frame_role script_role(const char *file) {
    if (STARTS_WITH(file, "node:diagnostics_channel", "node:internal/main/run_main_module",
                    "<frozen runpy>") ||
        (CONTAINS(file, "/lib/python3") && g_str_has_suffix(file, "/runpy.py")))
        return ROLE_PLUMBING;
    return STARTS_WITH(file, "<frozen importlib.", "<frozen zipimport>", "node:internal/modules/",
                       "node:internal/bootstrap/realm")
               ? ROLE_IMPORT
               : ROLE_SHOWN;
}

const char *pool_work_root(const char *function) {
    if (CONTAINS(function, "uv__queue_work", "ScheduleWork")) return NULL;
    if (CONTAINS(function, "Zlib", "Brotli", "Zstd", "Compression")) return "[thread pool: zlib]";
    if (CONTAINS(function, "crypto::")) return "[thread pool: crypto]";
    if (STARTS_WITH(function, "uv__fs_")) return "[thread pool: file system]";
    if (STARTS_WITH(function, "uv__getaddrinfo", "uv__getnameinfo")) return "[thread pool: DNS]";
    return STARTS_WITH(function, "node::") ? "[thread pool: other work]" : "[thread pool: native addon]";
}
