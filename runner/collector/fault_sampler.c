#include "runner/collector/fault_sampler.h"

#include <glib.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "base/areas.h"
#include "common/arch/perf_registers.h"
#include "common/events.h"
#include "common/sys.h"

enum {
    SAMPLES_IN_A_SECOND = 1000, /* of a thread that faults all the time */
    STACK_BYTES = 16 << 10,
    BUFFER_BYTES = 128 << 10, /* for each thread; a user may lock about four of those for each processor */
    THREADS_MAX = 64,
    KEPT_MAX = 8,
    RANGES_MAX = 1024,
};

struct followed_thread {
    int fd; /* negative if the kernel has refused */
    struct perf_event_mmap_page *buffer;
    bool is_listed;
};

struct fault {
    uint64_t tid, address;
    struct registers registers;
    uint64_t link_register;
    size_t words;
    uint64_t stack[STACK_BYTES / 8];
};

struct span {
    uint64_t start, end;
};

struct fault_sampler {
    uint32_t pid;
    GHashTable *threads; /* by tid */
    GArray *ranges;
    GRand *random;
    uint32_t seen; /* since the last were emitted; each is as likely to be kept */
    struct fault kept[KEPT_MAX];
};

static void free_thread(void *data) {
    struct followed_thread *thread = data;
    if (thread->buffer) munmap(thread->buffer, (size_t)getpagesize() + BUFFER_BYTES);
    if (thread->fd >= 0) close(thread->fd);
    g_free(thread);
}

struct fault_sampler *fault_sampler_new(uint32_t pid) {
    struct fault_sampler *sampler = g_new0(struct fault_sampler, 1);
    sampler->pid = pid;
    sampler->threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
    sampler->ranges = g_array_new(FALSE, FALSE, sizeof(struct span));
    sampler->random = g_rand_new_with_seed(pid);
    return sampler;
}

void fault_sampler_free(struct fault_sampler *sampler) {
    g_hash_table_unref(sampler->threads);
    g_array_unref(sampler->ranges);
    g_rand_free(sampler->random);
    g_free(sampler);
}

void fault_sampler_add_range(struct fault_sampler *sampler, uint64_t start, uint64_t end) {
    if (sampler->ranges->len == RANGES_MAX) g_array_remove_index(sampler->ranges, 0);
    g_array_append_vals(sampler->ranges, (&(struct span){start, end}), 1);
}

static bool spans_hold(const GArray *spans, uint64_t address) {
    for (guint i = 0; i < spans->len; i++) {
        const struct span *span = &g_array_index(spans, struct span, i);
        if (span->start <= address && address < span->end) return true;
    }
    return false;
}

static uint64_t register_bit(int number) { return number == PERF_NO_REGISTER ? 0 : UINT64_C(1) << number; }

static uint64_t wanted_registers(void) {
    uint64_t mask = register_bit(PERF_LINK_REGISTER);
    for (int slot = 0; slot < REGISTER_COUNT; slot++) mask |= register_bit(perf_register_of_slot[slot]);
    return mask;
}

static struct followed_thread *follow_thread(uint32_t tid) {
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof event,
        .config = PERF_COUNT_SW_PAGE_FAULTS,
        .sample_freq = SAMPLES_IN_A_SECOND,
        .freq = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = wanted_registers(),
        .sample_stack_user = STACK_BYTES};
    struct followed_thread thread = {
        .fd = (int)SYS_CALL(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC)};
    if (thread.fd >= 0) thread.buffer = sys_map_shared(thread.fd, (size_t)getpagesize() + BUFFER_BYTES, 0);
    return g_memdup2(&thread, sizeof thread);
}

static void list_threads(struct fault_sampler *sampler) {
    g_autofree char *path = g_strdup_printf("/proc/%u/task", sampler->pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        uint32_t tid = (uint32_t)g_ascii_strtoull(name, NULL, 10);
        struct followed_thread *thread = g_hash_table_lookup(sampler->threads, GUINT_TO_POINTER(tid));
        if (!thread && g_hash_table_size(sampler->threads) < THREADS_MAX)
            g_hash_table_insert(sampler->threads, GUINT_TO_POINTER(tid), thread = follow_thread(tid));
        if (thread) thread->is_listed = true;
    }
}

static uint64_t register_in(const uint64_t *values, int number) {
    return number == PERF_NO_REGISTER
               ? 0
               : values[__builtin_popcountll(wanted_registers() & (register_bit(number) - 1))];
}

/* Its address, whether it has registers, those, the room for the stack, the stack, and how much of that is
 * filled. */
static void take_sample(struct fault_sampler *sampler, uint32_t tid, const uint64_t *words, size_t count) {
    const uint64_t *registers = words + 2, *stack = registers + __builtin_popcountll(wanted_registers()) + 1;
    if (words + count != stack + STACK_BYTES / 8 + 1 || words[1] != PERF_SAMPLE_REGS_ABI_64 ||
        !spans_hold(sampler->ranges, words[0]))
        return;
    uint32_t index =
        sampler->seen < KEPT_MAX ? sampler->seen : g_rand_int(sampler->random) % (sampler->seen + 1);
    sampler->seen++;
    if (index >= KEPT_MAX) return;
    struct fault *fault = &sampler->kept[index];
    fault->tid = tid;
    fault->address = words[0];
    for (int slot = 0; slot < REGISTER_COUNT; slot++)
        fault->registers.slot[slot] = register_in(registers, perf_register_of_slot[slot]);
    fault->link_register = register_in(registers, PERF_LINK_REGISTER);
    fault->words = MIN(words[count - 1], STACK_BYTES) / 8;
    memcpy(fault->stack, stack, fault->words * 8);
}

static void drain(struct fault_sampler *sampler, uint32_t tid, struct perf_event_mmap_page *buffer) {
    const uint8_t *data = (const uint8_t *)buffer + getpagesize();
    uint64_t head = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE), record[UINT16_MAX / 8 + 1];
    for (uint64_t tail = buffer->data_tail; tail < head;) {
        size_t offset = tail % BUFFER_BYTES;
        const struct perf_event_header *header = (const void *)(data + offset);
        size_t size = MAX(header->size, sizeof *header), before_end = MIN(size, BUFFER_BYTES - offset);
        memcpy(mempcpy(record, header, before_end), data, size - before_end);
        if (header->type == PERF_RECORD_SAMPLE) take_sample(sampler, tid, record + 1, size / 8 - 1);
        tail += size;
    }
    __atomic_store_n(&buffer->data_tail, head, __ATOMIC_RELEASE);
}

void fault_sampler_poll(struct fault_sampler *sampler) {
    list_threads(sampler);
    GHashTableIter each;
    g_hash_table_iter_init(&each, sampler->threads);
    for (void *tid, *value; g_hash_table_iter_next(&each, &tid, &value);) {
        struct followed_thread *thread = value;
        if (thread->buffer) drain(sampler, GPOINTER_TO_UINT(tid), thread->buffer);
        if (thread->is_listed)
            thread->is_listed = false;
        else
            g_hash_table_iter_remove(&each);
    }
}

static GArray *find_code(uint32_t pid) {
    GArray *code = g_array_new(FALSE, FALSE, sizeof(struct span));
    g_autofree char *path = g_strdup_printf("/proc/%u/maps", pid), *maps = NULL;
    g_file_get_contents(path, &maps, NULL, NULL);
    g_autoptr(GArray) areas = areas_parse(maps);
    for (const struct area *area = areas_first(areas); area->end; area++)
        if (area->protection[0] == 'r' && area->protection[2] == 'x')
            g_array_append_vals(code, (&(struct span){area->start, area->end}), 1);
    return code;
}

static uint8_t *put_entry(uint8_t *at, enum entry_kind kind, uint64_t gap, uint64_t value) {
    return stack_entry_write(at, stack_entry(kind, gap, value));
}

/* As the preload writes a side stack: only the words that can be return addresses or links. */
static size_t write_stack(const struct fault *fault, const GArray *code, uint8_t out[METADATA_TEXT_MAX]) {
    uint64_t sp = fault->registers.slot[REGISTER_SP];
    uint8_t *at = out;
    for (int slot = 0; slot < REGISTER_COUNT; slot++) {
        uint64_t value = fault->registers.slot[slot];
        if (slot < REGISTER_SAVED_COUNT) value = value - sp < SIDE_STACK_BYTES_MAX ? value - sp + 1 : 0;
        at = put_entry(at, ENTRY_CONTROL, (uint64_t)slot, value);
    }
    at = put_entry(put_entry(at, ENTRY_CONTROL, CONTROL_SIDE, 0), ENTRY_CONTROL, CONTROL_INTERRUPTED,
                   fault->link_register);
    for (size_t i = 0, next = 0; i < fault->words && at + 2L * ENTRY_BYTES_MAX <= out + METADATA_TEXT_MAX;
         i++) {
        uint64_t word = fault->stack[i], above = word - (sp + i * 8);
        bool is_link = above <= ENTRY_DISTANCE_MAX;
        if (!is_link && !spans_hold(code, word & ENTRY_VALUE_MAX)) continue;
        at = put_entry(at, is_link ? ENTRY_LINK : ENTRY_ADDRESS, i - next, is_link ? above : word);
        next = i + 1;
    }
    return (size_t)(stack_entry_write(at, ENTRIES_END) - out);
}

void fault_sampler_emit(struct fault_sampler *sampler, const struct metadata *like,
                        void (*emit)(struct metadata *metadata, void *context), void *context) {
    g_autoptr(GArray) code = sampler->seen ? find_code(sampler->pid) : NULL;
    for (const struct fault *fault = sampler->kept; fault < sampler->kept + MIN(sampler->seen, KEPT_MAX);
         fault++) {
        uint8_t entries[METADATA_TEXT_MAX];
        emit(&(struct metadata){METADATA_TOUCH,
                                like->process,
                                like->ticks,
                                {(const char *)entries, write_stack(fault, code, entries)},
                                .touch = {fault->address, fault->tid}},
             context);
    }
    sampler->seen = 0;
}
