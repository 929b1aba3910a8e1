#include "preload/stack/side_stack.h"

#include <errno.h>
#include <sys/uio.h>

#include "preload/process/process.h"
#include "preload/process/sandbox.h"

/* Every page size is a multiple of PAGE. So long a stretch without a code address is taken to lie past the
 * stack's end. */
enum { PAGE = 4096, BARREN_BYTES_MAX = 64 << 10, PAGES_AT_ONCE = sizeof(struct side_stack_buffer) / PAGE };

static uint64_t coroutine_return_address;

void side_stack_init(void) { coroutine_return_address = arch_coroutine_return_address(); }

/* Returns how many bytes were readable. */
static size_t read_pages(uint64_t address, struct side_stack_buffer *buffer) {
    struct iovec pages[PAGES_AT_ONCE], into = {buffer, sizeof *buffer};
    uint64_t next = address;
    for (size_t i = 0; i < PAGES_AT_ONCE; next += pages[i++].iov_len)
        pages[i] = (struct iovec){(void *)next, PAGE - next % PAGE};
    long size = SYS_CALL(SYS_process_vm_readv, process.identity.pid, &into, 1, pages, PAGES_AT_ONCE, 0);
    if (size >= 0 || size == -EFAULT) return size < 0 ? 0 : (size_t)size;

    /* Sandboxes and emulators refuse that call. */
    if (!address_is_readable(address)) return 0;
    memcpy(buffer, pages[0].iov_base, pages[0].iov_len);
    return pages[0].iov_len;
}

uint8_t *side_stack_capture(uint64_t sp, uint64_t limit, struct stack_bounds *own,
                            struct side_stack_buffer *buffer, uint8_t *at, struct entry_sink *sink,
                            uint64_t *own_from) {
    sandbox_check();
    at = put_control(at, CONTROL_SIDE, 0);
    *own_from = 0;
    uint64_t address = sp, position = sp, last_code = sp, end = sp + limit;
    bool is_signal_stack = range_holds(&own->signal_stack, sp);
    uint64_t signal_stack_end = own->signal_stack.start + own->signal_stack.size;
    if (is_signal_stack && signal_stack_end < end) end = signal_stack_end;
    for (size_t size;
         address < end && address - last_code < BARREN_BYTES_MAX && (size = read_pages(address, buffer));) {
        for (size_t i = 0; i < size / 8 && address < end; i++, address += 8) {
            uint64_t word = buffer->words[i], entry = entry_for_word(word, address, end);
            if (word - own->floor < own->top - own->floor && stack_bounds_hold(own, word)) {
                entry = stack_entry(ENTRY_ADDRESS, 0, word);
                if (!*own_from || word < *own_from) *own_from = word & -8;
            }
            if (!entry) continue;
            if (!(at = entry_room(sink, at))) return NULL;
            if (!is_signal_stack && arch_plain_address(word) == coroutine_return_address) {
                *own_from = 0;
                return put_control(at, CONTROL_ROOT, address - sp);
            }
            if (code_map_holds(arch_plain_address(word))) last_code = address;
            at = stack_entry_write(at, entry | stack_entry(0, (address - position) / 8, 0));
            position = address + 8;
        }
    }
    return at;
}
