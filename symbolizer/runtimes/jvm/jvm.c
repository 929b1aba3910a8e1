/* HotSpot. The preload records its code under the names of `common/runtimes/jvm/names.h`. */
#include "common/runtimes/jvm/names.h"
#include "symbolizer/runtimes/runtime.h"

#define INTERPRETER JVM_STUB_PREFIX "Interpreter"

/* The file is given as it lies under the root of the sources: `java/nio/Bits.java`. */
static bool name_method(const char *text, struct generated_frame *frame) {
    const char *class_end = strchr(text, ';'), *method_end = class_end ? strrchr(class_end, ':') : NULL;
    if (*text != 'L' || !method_end) return false;
    g_autofree char *class = g_strndup(text + 1, (size_t)(class_end - text - 1));
    int package_length = (int)(file_name_of(class) - class);
    *frame = (struct generated_frame){
        .file = method_end[1] ? g_strdup_printf("%.*s%s", package_length, class, method_end + 1) : NULL,
        .is_script = true,
        .owner =
            STARTS_WITH(class, "java/", "javax/", "jdk/", "sun/", "com/sun/") ? OWNER_RUNTIME : OWNER_USER,
        .role = matches_pattern(class, STRINGS("*$$Lambda*", "java/lang/invoke/LambdaForm$*",
                                               "java/lang/invoke/*$Holder"))
                    ? ROLE_PLUMBING
                    : ROLE_SHOWN,
    };
    frame->function = g_strdup_printf("%s.%.*s", g_strdelimit(class, "/", '.'),
                                      (int)(method_end - class_end - 1), class_end + 1);
    return true;
}

static bool name_generated(void *naming G_GNUC_UNUSED, const struct jit_symbol *symbol,
                           struct generated_frame *frame) {
    const char *method = text_after(symbol->name, JVM_METHOD_PREFIX),
               *stub = text_after(symbol->name, JVM_STUB_PREFIX);
    if (!stub) return method && name_method(method, frame);
    /* A method that is not known counts as the user's, so that its memory does not move to its caller. */
    if (!strcmp(symbol->name, INTERPRETER))
        *frame = (struct generated_frame){
            .function = g_strdup("[interpreted Java]"), .is_script = true, .owner = OWNER_USER};
    else
        *frame = (struct generated_frame){
            .function = g_strdup(*stub ? stub : "stub"), .owner = OWNER_RUNTIME, .role = ROLE_PLUMBING};
    return true;
}

static const char *caveat(const struct profile_process *process) {
    if (process_runtime(process, RUNTIME_JVM))
        return "Java objects are not seen one by one: the Java heap shows as mapped memory. Use --memory "
               "heap for direct buffers and native code, and `jcmd PID GC.heap_dump` for objects.";
    if (process->forked_from || !process_has_file(process, STRINGS("libjvm.so"))) return NULL;
    return "Java methods are not named by memtrack unless Java's own launcher starts a HotSpot JVM and "
           "MEMTRACK_RUNTIMES is on. -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
           "-XX:+PreserveFramePointer names the compiled ones.";
}

static const struct language java_language = {
    .id = "java",
    .title = "Java",
    .page_colour = "#cc79a7",
    .svg_colour = "#ebc9dc",
    .svg_user_colour = "#cc79a7",
    .source_endings = STRINGS(".java", ".kt", ".scala"),
};

const struct runtime jvm_runtime = {
    .name = RUNTIME_JVM,
    .language = &java_language,
    .file_names = STRINGS("java", "libjvm.so", "libjli.so", "libjava.so", "libjimage.so", "libnio.so"),
    .interpreter_symbol = INTERPRETER,
    .interpreted_function_offset = -3 * 8, /* `interpreter_frame_method_offset`, on x86-64 and aarch64 */
    .name_generated = name_generated,
    .allocator_wrappers = STRINGS("os::malloc(*", "os::realloc(*"),
    .caveat = caveat,
};
