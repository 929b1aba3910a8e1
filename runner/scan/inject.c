#include "runner/scan/inject.h"

#include <elf.h>
#include <linux/futex.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/matching.h"
#include "runner/scan/remote.h"
#include "runner/scan/tracee.h"

enum { SEGMENTS_MAX = 64, CODE_ALIGNMENT = 16, CODE_BYTES_MAX = 512 };
enum { CALLING_STACK_BYTES = 32 << 10, LOADING_STACK_BYTES = 96 << 10 };

struct injection {
    uint32_t proc_id;
    uint64_t function, argument;
    const struct attach_request *request; /* in place of those two */
    bool only_sleeping;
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

/* A coroutine's or a signal stack can be far too small. The first thread's grows. */
static bool has_stack_room(const struct injection *injection, const struct thread_state *state) {
    struct captured_thread thread = {0};
    thread_describe(state, &thread);
    uint64_t sp = thread.registers.slot[REGISTER_SP];
    uint64_t needed = injection->request ? LOADING_STACK_BYTES : CALLING_STACK_BYTES;
    const struct area *area = areas_find(injection->areas, sp);
    return area && (!strcmp(area->name, "[stack]") ||
                    (area_is_above_guard(area) && thread.thread_pointer - sp < area->end - sp &&
                     sp - area->start > needed));
}

/* A thread that sleeps in any other call holds none of those locks. Conditions and semaphores wait by bitset.
 */
static bool is_at_safe_point(const struct injection *injection, struct thread_state *state) {
    long call = thread_broken_call(state);
    if (!has_stack_room(injection, state) || (call < 0 && injection->only_sleeping)) return false;
    if (call == SYS_futex) return (*thread_call_argument(state, 1) & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    if (call >= 0) return true;
    const struct area *area = areas_find(injection->areas, thread_pc(state));
    return area && !is_of_system(area) && !CONTAINS(file_name_of(area->name), "malloc", "libgcc_s", "[vdso]");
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
    const struct attach_request *request = injection->request;
    uint64_t function = request ? diversion + thread_diversion().loader : injection->function;
    if (diversion &&
        thread_divert(state, instruction, diversion, function, injection->argument, frame, &place)) {
        if (request) frame[0] = place + sizeof frame;
        struct iovec parts[] = {{frame, sizeof frame}, {(void *)request, request ? sizeof *request : 0}};
        if (pwritev(memory, parts, 2, (off_t)place) == (ssize_t)(sizeof frame + parts[1].iov_len))
            outcome = tracee_store(state);
    }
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

static int inject(struct injection injection) {
    g_autofree char *maps = remote_file(injection.proc_id, "maps");
    if (!maps) return -ESRCH;
    g_autoptr(GArray) areas = areas_parse(maps);
    injection.areas = areas;
    with_tracer(try_threads, &injection);
    return injection.outcome;
}

int inject_call(uint32_t proc_id, uint64_t function, uint64_t argument) {
    return inject((struct injection){.proc_id = proc_id, .function = function, .argument = argument});
}

int inject_load(uint32_t proc_id, const struct attach_request *request, bool only_sleeping) {
    return inject((struct injection){.proc_id = proc_id, .request = request, .only_sleeping = only_sleeping});
}
