#include "preload/process/libc.h"

#include <string.h>

#include "preload/process/symbols.h"

static const char cannot_tell = false;
struct libc libc = {.single_threaded = &cannot_tell};

static void *in_libc(const char *name) { return symbol_address(symbol_in(libc_object(), name)); }

/* `mark` is a symbol that no interposer defines, so this skips them. */
static void *in_part(const char *mark, const char *name) {
    void *function = in_libc(name);
    const struct link_map *part = function ? NULL : symbol_from(loaded_objects(), mark).object;
    return part ? symbol_address(symbol_in(part, name)) : function;
}

static void *in_libpthread(const char *name) { return in_part("__pthread_get_minstack", name); }
static void *in_libdl(const char *name) { return in_part("_dlfcn_hook", name); }

void libc_find(void) {
    /* The program can have a copy, which is then the one that libc writes.
     */
    const char *flag = in_libc("__libc_single_threaded") ? symbol_find("__libc_single_threaded") : NULL;
    libc = (struct libc){
        .single_threaded = flag ? flag : &cannot_tell,
        .thread_create = in_libpthread("pthread_create"),
        .thread_detach = in_libpthread("pthread_detach"),
        .thread_clock = in_libpthread("pthread_getcpuclockid"),
        .key_create = in_libpthread("pthread_key_create"),
        .key_get = in_libpthread("pthread_getspecific"),
        .key_set = in_libpthread("pthread_setspecific"),
        .dlsym = in_libdl("dlsym"),
        .dlerror = in_libdl("dlerror"),
    };
}

const char *libc_error_text(int number) {
    if (ON_MUSL) return strerror(number);
    const char *(*describe)(int) = in_libc("strerrordesc_np");
    if (describe) return describe(number);
    const char *const *texts = in_libc("_sys_errlist");
    const int *count = in_libc("_sys_nerr");
    return texts && count && number >= 0 && number < *count ? texts[number] : NULL;
}
