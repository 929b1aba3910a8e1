#include "preload/process/sandbox.h"

#include <linux/audit.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/proc_status.h"
#include "common/seccomp_filter.h"
#include "common/text.h"
#include "preload/process/process.h"

enum {
    STEPS_MAX = 32768,       /* the kernel's limit for all the filters of a thread */
    ENTRY_BYTES = 128 << 10, /* and for an entry of the environment */
    STEP_DIGITS = 2 * sizeof(struct sock_filter),
    CHECK_INTERVAL_MS = 10,
    SILENCE_MS = 5000,
};

#define ALLOW(name) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
#define ALLOW_LIST(...)                                                                     \
    {                                                                                       \
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)), __VA_ARGS__, \
            BPF_STMT(BPF_RET, SECCOMP_RET_KILL)                                             \
    }

static struct sock_filter strict_steps[] = ALLOW_LIST(ALLOW(read), ALLOW(write));
const struct sock_fprog sandbox_strict_mode = {sizeof strict_steps / sizeof *strict_steps, strict_steps};

static struct sock_filter malloc_steps[] =
    ALLOW_LIST(ALLOW(mmap), ALLOW(munmap), ALLOW(mremap), ALLOW(futex));
static const struct sock_fprog like_malloc = {sizeof malloc_steps / sizeof *malloc_steps, malloc_steps};

/* Each filter follows a step that holds its length. They are only ever added. */
static struct sock_filter steps[STEPS_MAX];
static _Atomic size_t step_count;

static char entry[ENTRY_BYTES];
static _Atomic uint32_t known_filters; /* as the kernel counts them */
static _Atomic uint64_t next_check_ns, silent_until_ns;

/* A filter can be installed for all threads at once, so the others wait until it has been copied. */
static atomic_bool changing;
static THREAD_LOCAL bool is_changing;

static bool filters_allow(long number, const long arguments[6]) {
    struct seccomp_data call = {
        (int)number, ARCH_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE, (uint64_t)sys_call, {0}};
    memcpy(call.args, arguments, sizeof call.args);
    for (size_t at = 0, end = step_count; at < end; at += 1 + steps[at].k) {
        uint32_t action = seccomp_filter_run(&steps[at + 1], steps[at].k, &call) & SECCOMP_RET_ACTION_FULL;
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG) return false;
    }
    return true;
}

static bool gate(long number, const long arguments[6]) {
    while (changing)
        if (is_changing) return false;
    /* The program would find a descriptor that could not be closed. */
    return filters_allow(number, arguments) &&
           (number != SYS_openat || filters_allow(SYS_close, (const long[6]){STDERR_FILENO + 1}));
}

bool sandbox_allows(long number, long first_argument) {
    return gate(number, (const long[6]){first_argument});
}

int sandbox_mapping_error(void) {
    const long arguments[6] = {0, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1};
    return gate(SYS_mmap, arguments) ? -ENOMEM : SYS_REFUSED;
}

static void add(const struct sock_fprog *filter) {
    size_t at = step_count;
    if (at + 1 + filter->len + 1 + like_malloc.len > STEPS_MAX) filter = &like_malloc;
    if (at + 1 + filter->len > STEPS_MAX) return;
    steps[at].k = filter->len;
    memcpy(&steps[at + 1], filter->filter, filter->len * sizeof *steps);
    step_count = at + 1 + filter->len;
    sys_gate = gate;
}

/* Filters that do not fit are passed on as unknown ones. */
static void write_entry(void) {
    struct text text = text_over(entry, sizeof entry);
    text_add(&text, SANDBOX_VARIABLE "=");
    if (text.length + step_count * STEP_DIGITS >= sizeof entry) return text_add(&text, "?");
    for (size_t i = 0; i < step_count * STEP_DIGITS; i++)
        text_add_number(&text, ((const uint8_t *)steps)[i / 2] >> i % 2 * 4 & 15, 16);
}

char *sandbox_entry(void) {
    if (!*entry) write_entry();
    return entry;
}

void sandbox_inherit(char *const *environment) {
    const char *digits = environment_get(environment, SANDBOX_VARIABLE);
    if (!digits || !*digits) return;
    size_t length = strspn(digits, "0123456789abcdef"), count = length / STEP_DIGITS, at = 0;
    for (size_t i = 0; count < STEPS_MAX && i < count * STEP_DIGITS; i++)
        ((uint8_t *)steps)[i / 2] |= (digits[i] - (digits[i] > '9' ? 'a' - 10 : '0')) << i % 2 * 4;
    while (count < STEPS_MAX && at < count) at += 1 + (size_t)steps[at].k;
    if (count && at == count && !digits[length])
        step_count = count;
    else
        add(&like_malloc);
    sys_gate = gate;
    write_entry();
}

void sandbox_count_inherited(void) {
    uint64_t count = 0;
    if (SYS_CALL(SYS_prctl, PR_GET_SECCOMP) && !proc_status_number("thread-self", "Seccomp_filters", &count))
        count = ANSWER_NONE / 2;
    known_filters = (uint32_t)count;
}

void sandbox_change_begin(void) {
    sys_gate = gate;
    is_changing = true;
    while (atomic_exchange(&changing, true)) {
    }
}

void sandbox_change_end(const struct sock_fprog *installed) {
    if (installed) {
        add(installed);
        write_entry();
        known_filters++;
    }
    changing = is_changing = false;
}

void sandbox_check_now(uint64_t patience_ms) {
    if (!process.is_running || sys_coarse_ns() < silent_until_ns) return;
    next_check_ns = sys_deadline(CHECK_INTERVAL_MS);
    struct question question = {ASK_FILTERS, thread_id_of(pthread_self()), process.identity.pid_namespace};
    uint32_t count = run_ask(process.run.control, question, patience_ms);
    /* A collector that has been stopped must not hold up every piece of slow work. */
    if (count == ANSWER_NONE) silent_until_ns = sys_deadline(SILENCE_MS);
    if (count == ANSWER_NONE || count <= known_filters || is_changing) return;
    sandbox_change_begin();
    if (count > known_filters) known_filters = count - 1;
    sandbox_change_end(count > known_filters ? &like_malloc : NULL);
}

void sandbox_check(void) {
    if (sys_coarse_ns() >= next_check_ns) sandbox_check_now(SANDBOX_PATIENCE_MS);
}

void sandbox_after_fork(void) {
    changing = is_changing;
    next_check_ns = sys_deadline(CHECK_INTERVAL_MS);
}
