#include "runner/scan/inject.h"

#include <elf.h>
#include <linux/futex.h>
#include <unistd.h>

#include "base/matching.h"
#include "runner/scan/remote.h"
#include "runner/scan/tracee.h"

enum { SEGMENTS_MAX = 64, CODE_ALIGNMENT = 16, CODE_BYTES_MAX = 512 };

struct injection {
    uint32_t proc_id;
    uint64_t function, argument;
    GArray *areas;
    int outcome;
};

/* What follows a file's code in its last page is never run. Returns where the diversion fits there, or 0. */
static uint64_t slack_of(const struct injection *injection, const struct area *first, size_t size) {
    Elf64_Ehdr header;
    Elf64_Phdr segments[SEGMENTS_MAX];
    if (!remote_read(injection->proc_id, first->start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > SEGMENTS_MAX ||
        !remote_read(injection->proc_id, first->start + header.e_phoff, segments,
                     header.e_phnum * sizeof *segments))
        return 0;
    uint64_t bias = UINT64_MAX;
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type != PT_LOAD) continue;
        if (bias == UINT64_MAX) bias = first->start - (segment->p_vaddr - segment->p_offset);
        uint64_t end = bias + segment->p_vaddr + segment->p_memsz, page = (uint64_t)getpagesize();
        uint64_t slack = (end + CODE_ALIGNMENT - 1) & -CODE_ALIGNMENT;
        const struct area *area = areas_find(injection->areas, end - 1);
        if (segment->p_flags & PF_X && area && g_str_has_prefix(area->protection, "r-xp") &&
            slack + size <= ((end + page - 1) & -page))
            return slack;
    }
    return 0;
}

static bool is_of_system(const struct area *area) {
    return STARTS_WITH(file_name_of(area->name), "libc.so", "libc-2", "ld-linux", "ld-2", "libpthread",
                       "libdl", "libmemtrack");
}

/* These files are never unloaded. A thread may still be in the diversion from an earlier call. */
static uint64_t place_diversion(const struct injection *injection, int memory) {
    struct code code = thread_diversion();
    size_t size = (size_t)(code.end - code.start);
    for (const struct area *area = areas_first(injection->areas); area->end; area++) {
        uint64_t place = is_of_system(area) && !area->offset ? slack_of(injection, area, size) : 0;
        uint8_t present[CODE_BYTES_MAX];
        if (place && remote_read(injection->proc_id, place, present, size) &&
            (!memcmp(present, code.start, size) ||
             pwrite(memory, code.start, size, (off_t)place) == (ssize_t)size))
            return place;
    }
    return 0;
}

/* A thread that sleeps in any other call holds none of those locks. Conditions and semaphores wait by bitset.
 */
static bool is_at_safe_point(const struct injection *injection, struct thread_state *state) {
    long call = thread_broken_call(state);
    if (call == SYS_futex) return (*thread_call_argument(state, 1) & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    if (call >= 0) return true;
    const struct area *area = areas_find(injection->areas, thread_pc(state));
    return area && !is_of_system(area) && !CONTAINS(file_name_of(area->name), "malloc", "[vdso]");
}

/* Nothing has changed for the thread until the one call that stores its registers. */
static int divert(const struct injection *injection, struct thread_state *state) {
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", state->tid);
    int memory = open(path, O_RDWR | O_CLOEXEC);
    if (memory < 0) return -errno;
    uint32_t instruction = 0;
    remote_read((uint32_t)state->tid, thread_pc(state), &instruction, sizeof instruction);
    uint64_t diversion = place_diversion(injection, memory), frame[DIVERSION_WORDS], place;
    int outcome = diversion ? -EAGAIN : -ENOEXEC;
    if (diversion &&
        thread_divert(state, instruction, diversion, injection->function, injection->argument, frame,
                      &place) &&
        pwrite(memory, frame, sizeof frame, (off_t)place) == sizeof frame)
        outcome = tracee_store(state);
    close(memory);
    return outcome;
}

static void try_threads(void *context) {
    struct injection *injection = context;
    g_autoptr(GArray) threads = remote_threads(injection->proc_id);
    injection->outcome = threads->len ? -EAGAIN : -ESRCH;
    for (guint i = 0; i < threads->len && injection->outcome == -EAGAIN; i++) {
        struct thread_state state;
        int error = tracee_stop((pid_t)g_array_index(threads, uint32_t, i), &state);
        if (error && error != -ESRCH) injection->outcome = error;
        if (error) continue;
        if (is_at_safe_point(injection, &state)) injection->outcome = divert(injection, &state);
        tracee_release(&state);
    }
}

int inject_call(uint32_t proc_id, uint64_t function, uint64_t argument) {
    g_autofree char *maps = remote_file(proc_id, "maps");
    if (!maps) return -ESRCH;
    g_autoptr(GArray) areas = areas_parse(maps);
    struct injection injection = {proc_id, function, argument, areas, 0};
    with_tracer(try_threads, &injection);
    return injection.outcome;
}
