/* A native addon. Node-API's ABI is stable, so the two functions that it needs are declared here. */
#include <stdlib.h>

int napi_create_function(void *env, const char *name, size_t length, void *(*call)(void *, void *),
                         void *data, void **out);
int napi_set_named_property(void *env, void *object, const char *name, void *value);

static void *volatile kept;

static void *addon_grab(void *env, void *info) {
    (void)env, (void)info;
    kept = malloc(5000000);
    return NULL;
}

void *napi_register_module_v1(void *env, void *exports) {
    void *function = NULL;
    napi_create_function(env, "grab", 4, addon_grab, NULL, &function);
    napi_set_named_property(env, exports, "grab", function);
    return exports;
}
