/*
 * The part of JNI and JVM TI that memtrack calls, so that it builds without a JDK. An environment points to
 * a table of functions, whose places the specifications fix. Each returns 0 for success.
 */
#pragma once

#include <stdint.h>

typedef void *const *const *java_interface;

enum { JVMTI_VERSION_1_0 = 0x30010000, JVMTI_ENABLE = 1 };

enum jvmti_event {
    JVMTI_FIRST_EVENT = 50,
    JVMTI_VM_DEATH = 51,
    JVMTI_CLASS_PREPARE = 56,
    JVMTI_COMPILED_METHOD_LOAD = 68,
    JVMTI_COMPILED_METHOD_UNLOAD = 69,
    JVMTI_DYNAMIC_CODE_GENERATED = 70,
};

enum { JVMTI_CAN_GET_SOURCE_FILE_NAME = 1 << 11, JVMTI_CAN_GENERATE_COMPILED_METHOD_LOAD_EVENTS = 1 << 27 };

#define JAVA_CALL(env, index, types, ...) ((int(*) types)(*(env))[index])((void *)(env), __VA_ARGS__)
#define vm_get_env(vm, ...) JAVA_CALL(vm, 6, (void *, java_interface *, int), __VA_ARGS__)
#define jni_push_local_frame(jni, ...) JAVA_CALL(jni, 19, (void *, int), __VA_ARGS__)
#define jni_pop_local_frame(jni) ((void *(*)(const void *, void *))(*(jni))[20])(jni, NULL)

/* JVM TI numbers its functions from 1. */
#define JVMTI_CALL(env, number, ...) JAVA_CALL(env, (number)-1, __VA_ARGS__)
#define jvmti_enable(env, event) \
    ((int (*)(const void *, int, int, void *, ...))(*(env))[1])(env, JVMTI_ENABLE, event, NULL)
#define jvmti_deallocate(env, ...) JVMTI_CALL(env, 47, (void *, void *), __VA_ARGS__)
#define jvmti_get_class_signature(env, ...) \
    JVMTI_CALL(env, 48, (void *, void *, char **, char **), __VA_ARGS__)
#define jvmti_get_source_file_name(env, ...) JVMTI_CALL(env, 50, (void *, void *, char **), __VA_ARGS__)
#define jvmti_get_class_methods(env, ...) JVMTI_CALL(env, 52, (void *, void *, int *, void ***), __VA_ARGS__)
#define jvmti_get_method_name(env, ...) \
    JVMTI_CALL(env, 64, (void *, void *, char **, char **, char **), __VA_ARGS__)
#define jvmti_get_method_declaring_class(env, ...) JVMTI_CALL(env, 65, (void *, void *, void **), __VA_ARGS__)
#define jvmti_get_loaded_classes(env, ...) JVMTI_CALL(env, 78, (void *, int *, void ***), __VA_ARGS__)
#define jvmti_get_version_number(env, ...) JVMTI_CALL(env, 88, (void *, int *), __VA_ARGS__)
#define jvmti_set_event_callbacks(env, ...) JVMTI_CALL(env, 122, (void *, void *const *, int), __VA_ARGS__)
#define jvmti_generate_events(env, ...) JVMTI_CALL(env, 123, (void *, int), __VA_ARGS__)
#define jvmti_add_capabilities(env, ...) JVMTI_CALL(env, 142, (void *, const uint32_t *), __VA_ARGS__)
