#include "symbolizer/runtimes/classify.h"

#include "symbolizer/runtimes/runtimes.h"

const char *path_in_package(const char *path) {
    for (int i = 0; path && i < RUNTIME_COUNT; i++)
        for (const char *const *folder = runtime_list[i]->package_folders; folder && *folder; folder++)
            if (strstr(path, *folder)) return g_strrstr(path, *folder) + strlen(*folder);
    return NULL;
}

enum frame_owner native_owner(const char *module_path, const char *function, const char *file) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->bundles_module && runtime_list[i]->bundles_module(module_path))
            return OWNER_RUNTIME;
    const char *name = file_name_of(module_path);
    if (STARTS_WITH(name, "libc.so", "libc-2.", "ld-linux", "ld-2.", "ld-musl", "libm.so", "libm-2.",
                    "libpthread", "libdl.", "libdl-2.", "libstdc++", "libc++", "libgcc_s", "libstd-",
                    "[vdso]"))
        return OWNER_RUNTIME;
    if (STARTS_WITH(function, "std::", "__gnu_cxx::", "core::", "alloc::", "<alloc::", "<core::", "<std::",
                    "__rust", "__rdl_") ||
        !strcmp(function, "_start") || STARTS_WITH(file, "/rustc/") || CONTAINS(file, "/include/c++/"))
        return OWNER_RUNTIME;
    bool is_library =
        path_in_package(module_path) || (strstr(name, ".so") && CONTAINS(module_path, "/lib/", "/lib64/"));
    return is_library || CONTAINS(file, "/.cargo/registry/") ? OWNER_LIBRARY : OWNER_USER;
}

enum frame_role native_role(const char *module_name, const char *function, const struct runtime **runtime) {
    for (int i = 0; i < RUNTIME_COUNT; i++) {
        const struct runtime *asked = runtime_list[i];
        enum frame_role role =
            asked->native_role ? asked->native_role(module_name, asked == *runtime, function) : ROLE_SHOWN;
        if (role == ROLE_SHOWN) continue;
        *runtime = asked;
        return role;
    }
    return ROLE_SHOWN;
}

const char *pool_work_root(const char *function) {
    const char *root = NULL;
    for (int i = 0; !root && i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->pool_work_root) root = runtime_list[i]->pool_work_root(function);
    return root;
}

bool is_runtime_wrapper(const char *function) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (matches_pattern(function, runtime_list[i]->allocator_wrappers)) return true;
    return false;
}

bool is_heap_bookkeeper(const char *function) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->heap_pages &&
            matches_pattern(function, runtime_list[i]->heap_pages->bookkeepers))
            return true;
    return false;
}

bool runtime_sees_allocator_in(const char *module_name) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->sees_allocator_in && runtime_list[i]->sees_allocator_in(module_name))
            return true;
    return false;
}

bool is_script_ending(const char *ending) {
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->language && g_strv_contains(runtime_list[i]->language->source_endings, ending))
            return true;
    return false;
}
