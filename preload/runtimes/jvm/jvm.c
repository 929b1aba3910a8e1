/*
 * Steps in where Java's launcher creates the JVM, which it looks up with dlsym. Options in the environment
 * would be printed on stderr, and children would inherit them.
 */
#include "preload/process/rebind.h"
#include "preload/record/recorder.h"
#include "preload/record/start.h"
#include "preload/runtimes/jvm/hotspot_flags.h"
#include "preload/runtimes/jvm/java_code.h"
#include "preload/runtimes/runtime.h"

static const struct link_map *launcher;
static void *(*real_dlsym)(void *library, const char *name);
static int (*real_create)(java_interface *vm, java_interface *jni, void *arguments);
static bool *preserves_frame_pointer;

static int create_jvm(java_interface *vm, java_interface *jni, void *arguments) {
    *preserves_frame_pointer = true;
    int status = real_create(vm, jni, arguments);
    if (status) return status;
    int saved_errno = errno;
    if (!*preserves_frame_pointer)
        record_warning(
            "Stacks through compiled Java methods are cut short or lack frames, because of "
            "-XX:-PreserveFramePointer. Leave that flag out.");
    current_thread.ignoring++;
    java_code_watch(*vm, *jni);
    current_thread.ignoring--;
    errno = saved_errno;
    return status;
}

/* The launcher's own lookup comes last, so that dlerror speaks of that one. */
static void *launcher_dlsym(void *library, const char *name) {
    if (strcmp(name, "JNI_CreateJavaVM") != 0 || !recording()) return real_dlsym(library, name);
    preserves_frame_pointer = hotspot_flag(real_dlsym, library, "PreserveFramePointer");
    real_create = real_dlsym(library, name);
    return real_create && preserves_frame_pointer ? create_jvm : real_create;
}

static struct rebinding choose(const char *name) {
    return strcmp(name, "dlsym") ? (struct rebinding){0}
                                 : (struct rebinding){real_dlsym, launcher_dlsym, false};
}

static bool detect(void) {
    launcher = symbol_from(loaded_objects(), "JLI_Launch").object;
    return launcher;
}

/* Where this does not work, the symbolizer sees a JVM that was not announced, and says so. */
static void start(void) {
    real_dlsym = symbol_find("dlsym");
    if (process.settings.runtimes && real_dlsym) rebind_imports(launcher, choose);
}

const struct runtime jvm_runtime = {.detect = detect, .start = start};
