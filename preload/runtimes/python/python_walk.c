#include "preload/runtimes/python/python_walk.h"

#include "preload/runtimes/python/python_code.h"

struct python_walk_api python_walk;

static void *find(const char *name, bool *complete) {
    void *found = symbol_find(name);
    *complete &= found != NULL;
    return found;
}

bool python_walk_load(void) {
    bool ok = true;
    python_walk = (struct python_walk_api){
        .is_traversable = find("PyObject_IS_GC", &ok),
        .is_subtype = find("PyType_IsSubtype", &ok),
        .next_item = find("PyDict_Next", &ok),
        .item_named = find("PyDict_GetItemString", &ok),
        .tuple_size = find("PyTuple_Size", &ok),
        .tuple_item = find("PyTuple_GetItem", &ok),
        .list_item = find("PyList_GetItem", &ok),
        .class_attribute = find("_PyType_Lookup", &ok),
        .module_dict = find("PyModule_GetDict", &ok),
        .modules = find("PyImport_GetModuleDict", &ok),
        .of_sys = find("PySys_GetObject", &ok),
        .function_code = find("PyFunction_GetCode", &ok),
        .function_cells = find("PyFunction_GetClosure", &ok),
        .first_thread = find("PyInterpreterState_ThreadHead", &ok),
        .next_thread = find("PyThreadState_Next", &ok),
        .attribute = find("PyObject_GetAttrString", &ok),
        .plain_attribute = find("_PyObject_GenericGetAttrWithDict", &ok),
        .instance_dict = find("PyObject_GenericGetDict", &ok),
        .module_type = find("PyModule_Type", &ok),
        .function_type = find("PyFunction_Type", &ok),
        .cell_type = find("PyCell_Type", &ok),
        .generator_type = find("PyGen_Type", &ok),
        .coroutine_type = find("PyCoro_Type", &ok),
    };
    return ok;
}

const char *python_text(void *string, char buffer[LABEL_BYTES_MAX]) {
    if (!python_is(string, IS_STRING)) return "?";
    struct text text = text_over(buffer, LABEL_BYTES_MAX);
    python_add_string(&text, string);
    return buffer;
}

void *python_attribute(void *object, const char *name) {
    void *value = python_walk.attribute(object, name);
    if (!value) python.clear_error();
    return value;
}

const char *python_attribute_text(void *object, const char *name, char buffer[LABEL_BYTES_MAX]) {
    void *value = python_attribute(object, name);
    const char *text = python_text(value, buffer);
    python.drop_reference(value);
    return text;
}
