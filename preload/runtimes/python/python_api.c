#include "preload/runtimes/python/python_api.h"

#include <stdlib.h>

#include "common/text.h"

enum { OLDEST_MINOR = 9, NEWEST_MINOR = 15, HEADER_BYTES = 16, FREE_THREADED_HEADER_BYTES = 32 };

struct python_api python;

/* clang-format off */
static const struct python_layout layouts[NEWEST_MINOR + 1] = {
    [9]  = {.frame = 24, .thread_id = 176, .caller = 24, .code = 32, .position = 104, .locals = 360},
    [10] = {.frame = 24, .c_frame = 48, .outer_c_frame = 8, .caller = 24, .code = 32, .position = 96,
            .locals = 352},
    [11] = {.c_frame = 56, .outer_c_frame = 16, .frame_of_c_frame = 8,
            .caller = 48, .code = 32, .position = 56, .owner = 69, .is_entry = 68, .locals = 72},
    [12] = {.c_frame = 56, .caller = 8, .position = 56, .owner = 70, .locals = 72},
    [13] = {.frame = 72, .thread_id = 152, .caller = 8, .position = 56, .owner = 70, .locals = 72},
    [14] = {.frame = 72, .thread_id = 152, .caller = 8, .position = 56, .owner = 74, .locals = 80},
    [15] = {.frame = 72, .thread_id = 176, .caller = 8, .position = 56, .owner = 74, .locals = 80},
};
/* clang-format on */

static void *find(const char *name, const char *older_name, bool *complete) {
    void *function = symbol_find(name);
    if (!function && older_name) function = symbol_find(older_name);
    *complete &= function != NULL;
    return function;
}

bool python_api_load(const char *version) {
    const char *minor = text_after(version, "3.");
    python.minor = minor ? (int)strtol(minor, NULL, 10) : 0;
    python.is_free_threaded = symbol_find("_Py_DecRefShared");
    python.is_debug_build = symbol_find("_Py_NegativeRefcount");
    python.object = symbol_from(loaded_objects(), "Py_GetVersion").object;
    python.header_bytes = python.is_free_threaded ? FREE_THREADED_HEADER_BYTES : HEADER_BYTES;
    /* A build that tracks references has larger object headers. */
    if (python.minor < OLDEST_MINOR || python.minor > NEWEST_MINOR ||
        (python.minor < 13 && symbol_find("_Py_ForgetReference")))
        return false;
    python.layout = layouts[python.minor];
    /* A frame says which thread's copy of the code it runs. */
    if (python.is_free_threaded && python.minor >= 14) python.layout.owner += sizeof(int32_t);

    bool ok = true;
    python.is_initialized = find("Py_IsInitialized", NULL, &ok);
    python.is_finalizing = find("Py_IsFinalizing", "_Py_IsFinalizing", &ok);
    python.threads_state = find("PyGILState_GetThisThreadState", NULL, &ok);
    python.running_state = find("PyThreadState_GetUnchecked", "_PyThreadState_UncheckedGet", &ok);
    python.main_interpreter = find("PyInterpreterState_Main", NULL, &ok);
    python.newest_interpreter = find("PyInterpreterState_Head", NULL, &ok);
    python.string_length = find("PyUnicode_GetLength", NULL, &ok);
    python.string_character = find("PyUnicode_ReadChar", NULL, &ok);
    python.line_at = find("PyCode_Addr2Line", NULL, &ok);
    if (python.minor >= 11) python.location_at = find("PyCode_Addr2Location", NULL, &ok);
    if (python.minor >= 12) python.frame_offset = find("PyUnstable_InterpreterFrame_GetLasti", NULL, &ok);
    python.add_audit_hook = find("PySys_AddAuditHook", NULL, &ok);
    python.at_exit = find("Py_AtExit", NULL, &ok);
    python.get_allocator = find("PyMem_GetAllocator", NULL, &ok);
    python.set_allocator = find("PyMem_SetAllocator", NULL, &ok);
    python.get_arena_allocator = find("PyObject_GetArenaAllocator", NULL, &ok);
    python.set_arena_allocator = find("PyObject_SetArenaAllocator", NULL, &ok);
    python.free_memory = find("PyMem_Free", NULL, &ok);
    python.free_object = find("PyObject_Free", NULL, &ok);
    python.new_float = find("PyFloat_FromDouble", NULL, &ok);
    python.new_dict = find("PyDict_New", NULL, &ok);
    python.set_item = find("PyDict_SetItemString", NULL, &ok);
    python.clear_dict = find("PyDict_Clear", NULL, &ok);
    python.drop_reference = find("Py_DecRef", NULL, &ok);
    python.clear_error = find("PyErr_Clear", NULL, &ok);
    python.code_type = find("PyCode_Type", NULL, &ok);
    python.tuple_type = find("PyTuple_Type", NULL, &ok);
    python.list_type = find("PyList_Type", NULL, &ok);
    python.dict_type = find("PyDict_Type", NULL, &ok);
    if (ok) python.type_bytes = symbol_from(loaded_objects(), "PyTuple_Type").entry->st_size;
    return ok;
}
