#include "preload/runtimes/python/python_api.h"

#include <stdlib.h>

#include "common/text.h"
#include "preload/process/symbols.h"

enum { OLDEST_MINOR = 9, NEWEST_MINOR = 15 };

struct python_api python;

static void *find(const char *name, const char *older_name, bool *complete) {
    void *function = symbol_find(name);
    if (!function && older_name) function = symbol_find(older_name);
    *complete &= function != NULL;
    return function;
}

bool python_api_load(const char *version) {
    const char *minor = text_after(version, "3.");
    python.minor = minor ? (int)strtol(minor, NULL, 10) : 0;
    /* A build that tracks references has larger object headers. */
    bool ok = python.minor >= OLDEST_MINOR && python.minor <= NEWEST_MINOR &&
              !(python.minor < 13 && symbol_find("_Py_ForgetReference"));
    python.default_evaluator = find("_PyEval_EvalFrameDefault", NULL, &ok);
    python.main_interpreter = find("PyInterpreterState_Main", NULL, &ok);
    python.get_evaluator = find("_PyInterpreterState_GetEvalFrameFunc", NULL, &ok);
    python.set_evaluator = find("_PyInterpreterState_SetEvalFrameFunc", NULL, &ok);
    python.add_audit_hook = find("PySys_AddAuditHook", NULL, &ok);
    python.is_finalizing = find("Py_IsFinalizing", "_Py_IsFinalizing", &ok);
    python.thread_state = find("PyThreadState_Get", NULL, &ok);
    python.enter_recursive_call = find("Py_EnterRecursiveCall", NULL, &ok);
    python.leave_recursive_call = find("Py_LeaveRecursiveCall", NULL, &ok);
    python.request_extra =
        find("PyUnstable_Eval_RequestCodeExtraIndex", "_PyEval_RequestCodeExtraIndex", &ok);
    python.get_extra = find("PyUnstable_Code_GetExtra", "_PyCode_GetExtra", &ok);
    python.set_extra = find("PyUnstable_Code_SetExtra", "_PyCode_SetExtra", &ok);
    python.line_at = find("PyCode_Addr2Line", NULL, &ok);
    python.get_attribute = find("PyObject_GetAttrString", NULL, &ok);
    python.encode = find("PyUnicode_AsEncodedString", NULL, &ok);
    python.bytes_data = find("PyBytes_AsString", NULL, &ok);
    python.drop_reference = find("Py_DecRef", NULL, &ok);
    python.fetch_error = find("PyErr_Fetch", NULL, &ok);
    python.restore_error = find("PyErr_Restore", NULL, &ok);
    python.code_type = find("PyCode_Type", NULL, &ok);
    if (python.minor >= 11) python.location_at = find("PyCode_Addr2Location", NULL, &ok);
    if (python.minor >= 12) python.frame_offset = find("PyUnstable_InterpreterFrame_GetLasti", NULL, &ok);
    return ok;
}

#define FIELD(type, object, offset) (*(type const *)((const char *)(object) + (offset)))

void python_find_native_call_counter(void) {
    enum { SEARCHED = 24 };
    if (python.minor != 12 && python.minor != 13) return;
    const int *state = python.thread_state();
    int before[SEARCHED];
    memcpy(before, state, sizeof before);
    python.leave_recursive_call();
    for (size_t i = 0; i < SEARCHED; i++)
        if (state[i] - 1L == before[i] && before[i] > 0) python.native_calls_offset = i * sizeof *state;
    python.enter_recursive_call("");
}

int python_frame_offset(void *frame, const void *code) {
    enum { LASTI_3_9 = 104, LASTI_3_10 = 96, INSTRUCTION_3_11 = 56, TYPE_BASIC_SIZE = 32 };
    switch (python.minor) {
    case 9:
        return FIELD(int, frame, LASTI_3_9);
    case 10:
        return FIELD(int, frame, LASTI_3_10) * 2;
    case 11:
        /* The instructions follow the code object's fixed part. */
        return (int)(FIELD(uintptr_t, frame, INSTRUCTION_3_11) - (uintptr_t)code -
                     FIELD(size_t, python.code_type, TYPE_BASIC_SIZE));
    default:
        return python.frame_offset(frame);
    }
}

/* PyCode_Addr2Line takes a lock in some free-threaded builds. */
int python_line_at(void *code, int offset) {
    if (!python.location_at) return python.line_at(code, offset);
    int line = 0, unused;
    python.location_at(code, offset, &line, &unused, &unused, &unused);
    return line;
}
