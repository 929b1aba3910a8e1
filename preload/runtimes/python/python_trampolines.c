#include "preload/runtimes/python/python_trampolines.h"

#include "preload/arch/arch.h"
#include "preload/record/start.h"
#include "preload/stack/code_map.h"

enum { ARENA_BYTES = 128 << 10, LINE_BYTES = 1024 };

static ssize_t extra_index;
static atomic_bool lock; /* for free-threaded builds; never held across a call that can wait for Python */
static uint8_t *next_free, *arena_end;

bool python_trampolines_init(void (*on_release)(void *trampoline)) {
    return (extra_index = python.request_extra(on_release)) >= 0;
}

void python_trampolines_after_fork(void) { lock = false; }

static bool add_arena(void) {
    uint8_t *arena = sys_map_private(ARENA_BYTES);
    if (!arena) return false;
    for (size_t at = 0; at < ARENA_BYTES; at += arch_trampoline_size)
        memcpy(arena + at, arch_trampoline, arch_trampoline_size);
    __builtin___clear_cache((char *)arena, (char *)arena + ARENA_BYTES);
    if (SYS_CALL(SYS_mprotect, arena, ARENA_BYTES, PROT_READ | PROT_EXEC)) {
        sys_munmap(arena, ARENA_BYTES);
        return false;
    }
    code_map_add((uint64_t)arena, ARENA_BYTES);
    next_free = arena;
    arena_end = arena + ARENA_BYTES;
    return true;
}

python_trampoline python_trampoline_named(const char *function, const char *file) {
    spin_lock(&lock);
    uint8_t *trampoline = next_free < arena_end || add_arena() ? next_free : NULL;
    if (trampoline) next_free += arch_trampoline_size;
    spin_unlock(&lock);
    if (!trampoline) return NULL;

    char buffer[LINE_BYTES];
    struct text line = text_over(buffer, sizeof buffer);
    text_add_number(&line, (uint64_t)trampoline, 16);
    text_add(&line, " ");
    text_add_number(&line, arch_trampoline_size, 16);
    text_add(&line, " py::", function, ":", file);
    if (recording())
        record_metadata(&(struct metadata){.kind = METADATA_PERF_MAP_LINE, .text = metadata_string(buffer)});
    return (python_trampoline)trampoline;
}

static void *encoded_attribute(void *code, const char *name) {
    void *string = python.get_attribute(code, name);
    void *bytes = string ? python.encode(string, "utf-8", "surrogateescape") : NULL;
    python.drop_reference(string);
    return bytes;
}

static COLD python_trampoline add_trampoline(void *code) {
    /* A frame can be entered with an exception set, to throw it. */
    void *type, *value, *traceback, *existing = NULL;
    python.fetch_error(&type, &value, &traceback);
    current_thread.ignoring++;
    void *function = encoded_attribute(code, python.minor >= 11 ? "co_qualname" : "co_name");
    void *file = function ? encoded_attribute(code, "co_filename") : NULL;
    python_trampoline trampoline = python_trampoline_named(function ? python.bytes_data(function) : "?",
                                                           file ? python.bytes_data(file) : "?");
    python.drop_reference(function);
    python.drop_reference(file);

    spin_lock(&lock);
    python.get_extra(code, extra_index, &existing);
    if (!existing) python.set_extra(code, extra_index, (void *)trampoline);
    spin_unlock(&lock);
    current_thread.ignoring--;
    python.restore_error(type, value, traceback);
    return trampoline;
}

python_trampoline python_trampoline_for(void *code) {
    void *trampoline = NULL;
    python.get_extra(code, extra_index, &trampoline);
    return likely(trampoline) ? (python_trampoline)trampoline : add_trampoline(code);
}
