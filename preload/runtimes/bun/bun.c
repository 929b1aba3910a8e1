/* Bun is only announced, so that the report can say what it lacks. */
#include "common/text.h"
#include "preload/process/symbols.h"
#include "preload/record/recorder.h"
#include "preload/runtimes/runtime.h"

/* Its exports have a version such as BUN_1.2, also in a program that `bun build --compile` made. */
static const char *version_of_exports(void) {
    const struct link_map *program = loaded_objects();
    const char *names = dynamic_pointer(program, DT_STRTAB), *at = dynamic_pointer(program, DT_VERDEF);
    while (names && at) {
        const Elf64_Verdef *definition = (const Elf64_Verdef *)at;
        const char *version =
            text_after(names + ((const Elf64_Verdaux *)(at + definition->vd_aux))->vda_name, "BUN_");
        if (version) return version;
        at = definition->vd_next ? at + definition->vd_next : NULL;
    }
    return NULL;
}

static bool detect(void) { return version_of_exports(); }

static void start(void) { record_runtime("Bun", version_of_exports(), NULL); }

const struct runtime bun_runtime = {.detect = detect, .start = start};
