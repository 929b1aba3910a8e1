#include "preload/runtimes/jvm/java_code.h"

#include "common/clock.h"
#include "common/runtimes/jvm/names.h"
#include "common/text.h"
#include "preload/record/recorder.h"
#include "preload/record/start.h"
#include "preload/stack/code_map.h"

/* Up to this version, a method's ID is known to point to the address of its description. */
enum { NEWEST_WITH_POINTER_IDS = 25, NAME_BYTES = 1024 };
#define ANNOUNCEMENT_LAG_NS (UINT64_C(2000) * NS_PER_MS)

static _Atomic uint64_t last_unload_ns;
static THREAD_LOCAL bool is_catching_up;

struct class_names {
    char *signature, *file; /* each can be NULL */
};

/*
 * The JVM announces code from a queue, when it may be running already. But the code that had the address
 * before was unloaded earlier in that queue, so the name is right from the last unload on.
 */
static uint64_t code_since(void) {
    if (is_catching_up) return 0;
    uint64_t now = clock_kernel_ns(), unloaded = last_unload_ns;
    return unloaded + ANNOUNCEMENT_LAG_NS > now ? unloaded : now - ANNOUNCEMENT_LAG_NS;
}

static void record_code(const void *start, uint64_t size, uint64_t since_ns, const char *const *parts) {
    char name[NAME_BYTES];
    struct text text = text_over(name, sizeof name);
    text_add_all(&text, parts);
    ticks_keep_exact();
    record_metadata(&(struct metadata){
        .kind = METADATA_CODE, .text = metadata_string(name), .code = {(uint64_t)start, size, since_ns}});
}

static void class_names_init(struct class_names *names, java_interface jvmti, void *class) {
    if (jvmti_get_class_signature(jvmti, class, &names->signature, NULL)) names->signature = NULL;
    if (jvmti_get_source_file_name(jvmti, class, &names->file)) names->file = NULL;
}

static void class_names_deinit(struct class_names *names, java_interface jvmti) {
    jvmti_deallocate(jvmti, names->signature);
    jvmti_deallocate(jvmti, names->file);
}

static void record_method(java_interface jvmti, const struct class_names *class, void *method,
                          const void *start, uint64_t size, uint64_t since_ns) {
    char *name;
    if (!class->signature || jvmti_get_method_name(jvmti, method, &name, NULL, NULL)) return;
    record_code(start, size, since_ns,
                (const char *const[]){JVM_METHOD_PREFIX, class->signature, name, ":", class->file, NULL});
    jvmti_deallocate(jvmti, name);
}

static void on_class(java_interface jvmti, void *jni, void *thread, void *class) {
    (void)jni, (void)thread;
    if (!recording()) return;
    current_thread.ignoring++;
    int count;
    void **methods;
    if (!jvmti_get_class_methods(jvmti, class, &count, &methods)) {
        struct class_names names;
        class_names_init(&names, jvmti, class);
        /* A little early, as the times of events are converted from another clock. */
        uint64_t since_ns = is_catching_up ? 0 : clock_kernel_ns() - NS_PER_MS;
        for (int i = 0; i < count; i++) {
            const void *description = methods[i] ? *(void **)methods[i] : NULL;
            if (!description) continue;
            code_map_add((uint64_t)description, 1);
            record_method(jvmti, &names, methods[i], description, 1, since_ns);
        }
        class_names_deinit(&names, jvmti);
        jvmti_deallocate(jvmti, (void *)methods);
    }
    current_thread.ignoring--;
}

static void on_compiled(java_interface jvmti, void *method, int size, const void *start, int map_length,
                        const void *map, const void *details) {
    (void)map_length, (void)map, (void)details;
    if (!recording()) return;
    current_thread.ignoring++;
    void *class;
    if (!jvmti_get_method_declaring_class(jvmti, method, &class)) {
        struct class_names names;
        class_names_init(&names, jvmti, class);
        record_method(jvmti, &names, method, start, (uint64_t)size, code_since());
        class_names_deinit(&names, jvmti);
    }
    current_thread.ignoring--;
}

static void on_unloaded(java_interface jvmti, void *method, const void *start) {
    (void)jvmti, (void)method, (void)start;
    last_unload_ns = clock_kernel_ns();
}

static void on_stub(java_interface jvmti, const char *name, const void *start, int size) {
    (void)jvmti;
    if (recording())
        record_code(start, (uint64_t)size, code_since(), (const char *const[]){JVM_STUB_PREFIX, name, NULL});
}

/* What is still in the queue would never be announced. */
static void on_death(java_interface jvmti, void *jni) {
    (void)jni;
    if (!recording()) return;
    current_thread.ignoring++;
    jvmti_generate_events(jvmti, JVMTI_COMPILED_METHOD_LOAD);
    current_thread.ignoring--;
}

static void watch_classes(java_interface jvmti, java_interface jni) {
    enum { LOCAL_REFERENCES = 4096 };
    if (jvmti_enable(jvmti, JVMTI_CLASS_PREPARE) || jni_push_local_frame(jni, LOCAL_REFERENCES)) return;
    int count;
    void **classes;
    if (!jvmti_get_loaded_classes(jvmti, &count, &classes)) {
        for (int i = 0; i < count; i++) on_class(jvmti, NULL, NULL, classes[i]);
        jvmti_deallocate(jvmti, (void *)classes);
    }
    jni_pop_local_frame(jni);
}

/* From Java 9 on, JVM TI has the version of its JDK. Before, it is 1. */
static int record_version(java_interface jvmti) {
    int version = 0;
    jvmti_get_version_number(jvmti, &version);
    int major = version >> 16 & 0xfff;
    char buffer[16];
    struct text text = text_over(buffer, sizeof buffer);
    text_add_number(&text, (uint64_t)major, 10);
    record_runtime(RUNTIME_JVM, buffer, NULL);
    return major;
}

void java_code_watch(java_interface vm, java_interface jni) {
    static const uint32_t capabilities[4] = {JVMTI_CAN_GET_SOURCE_FILE_NAME |
                                             JVMTI_CAN_GENERATE_COMPILED_METHOD_LOAD_EVENTS};
    static void *const callbacks[] = {
        [JVMTI_VM_DEATH - JVMTI_FIRST_EVENT] = on_death,
        [JVMTI_CLASS_PREPARE - JVMTI_FIRST_EVENT] = on_class,
        [JVMTI_COMPILED_METHOD_LOAD - JVMTI_FIRST_EVENT] = on_compiled,
        [JVMTI_COMPILED_METHOD_UNLOAD - JVMTI_FIRST_EVENT] = on_unloaded,
        [JVMTI_DYNAMIC_CODE_GENERATED - JVMTI_FIRST_EVENT] = on_stub,
    };
    java_interface jvmti;
    if (vm_get_env(vm, &jvmti, JVMTI_VERSION_1_0) || jvmti_add_capabilities(jvmti, capabilities) ||
        jvmti_set_event_callbacks(jvmti, callbacks, sizeof callbacks) ||
        jvmti_enable(jvmti, JVMTI_COMPILED_METHOD_UNLOAD) ||
        jvmti_enable(jvmti, JVMTI_COMPILED_METHOD_LOAD) || jvmti_enable(jvmti, JVMTI_DYNAMIC_CODE_GENERATED))
        return;
    jvmti_enable(jvmti, JVMTI_VM_DEATH);
    is_catching_up = true;
    jvmti_generate_events(jvmti, JVMTI_DYNAMIC_CODE_GENERATED);
    jvmti_generate_events(jvmti, JVMTI_COMPILED_METHOD_LOAD);
    if (record_version(jvmti) <= NEWEST_WITH_POINTER_IDS)
        watch_classes(jvmti, jni);
    else
        record_warning(
            "This version of Java is unknown to memtrack, so interpreted methods show as [interpreted Java]. "
            "With -Xcomp every method is compiled, and so named.");
    is_catching_up = false;
}
