#include "preload/runtimes/node/node_exit.h"

#include "preload/process/symbols.h"
#include "preload/record/start.h"
#include "preload/runtimes/node/v8_flags.h"

/* `v8::OOMDetails` */
struct oom_details {
    bool is_heap;
};
typedef void oom_handler(const char *location, const struct oom_details *details);

static oom_handler *nodes_handler;
static void (*set_oom_handler)(void *isolate, oom_handler *handler);
static uint64_t heap_limit, last_call;
static void *(*main_loop)(void);
static int (*has_work)(void *loop);
static THREAD_LOCAL uint64_t idle_since;

static void add_mebibytes(struct text *text, uint64_t mebibytes) {
    text_add_number(text, mebibytes, 10);
    text_add(text, " MiB");
}

static __attribute__((noinline)) void record_heap_is_full(void) {
    char buffer[160];
    struct text text = text_over(buffer, sizeof buffer);
    text_add(&text, "JavaScript heap out of memory. V8's limit was ");
    add_mebibytes(&text, heap_limit >> 20);
    uint64_t old_space = v8_flag_size("max_old_space_size");
    if (old_space) {
        text_add(&text, ", of which ");
        add_mebibytes(&text, old_space);
        text_add(&text, " for old objects");
    }
    text_add(&text, "; --max-old-space-size sets it.");
    record_metadata(&(struct metadata){.kind = METADATA_FATAL_ERROR, .text = metadata_string(buffer)});
}

static void on_out_of_memory(const char *location, const struct oom_details *details) {
    if (details->is_heap && recording()) record_heap_is_full();
    nodes_handler(location, details);
}

/* A program that embeds Node can have set a handler of its own, and V8 has no way to ask. */
static bool has_nodes_handler(oom_handler *const *isolate) {
    enum { PAGE_WORDS = 512, ISOLATE_WORDS_MAX = 32 * PAGE_WORDS };
    for (size_t i = 0; i < ISOLATE_WORDS_MAX; i++) {
        if ((uint64_t)&isolate[i] / sizeof(void *) % PAGE_WORDS == 0 &&
            !address_is_readable((uint64_t)&isolate[i]))
            break;
        if (isolate[i] == nodes_handler) return true;
    }
    return false;
}

static void before_call(void *isolate) {
    /* Node has set its own handler by its first call. */
    if (unlikely(!last_call) && nodes_handler && set_oom_handler && has_nodes_handler(isolate))
        set_oom_handler(isolate, on_out_of_memory);
    if (idle_since && has_work(main_loop())) idle_since = 0;
    last_call = ticks_now();
}

void node_exit_watch(void *isolate) {
    enum { HEAP_SIZE_LIMIT = 5, STATISTICS_WORDS_MAX = 32 }; /* in `v8::HeapStatistics` */
    void (*get_statistics)(void *, uint64_t *) =
        symbol_find("_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE");
    void (*add_callback)(void *, void (*)(void *)) =
        symbol_find("_ZN2v87Isolate28AddBeforeCallEnteredCallbackEPFvPS0_E");
    if (!get_statistics || !add_callback) return;
    nodes_handler = symbol_find("_ZN4node15OOMErrorHandlerEPKcRKN2v810OOMDetailsE");
    set_oom_handler = symbol_find("_ZN2v87Isolate18SetOOMErrorHandlerEPFvPKcRKNS_10OOMDetailsEE");
    uint64_t statistics[STATISTICS_WORDS_MAX] = {0};
    current_thread.ignoring++;
    get_statistics(isolate, statistics);
    add_callback(isolate, before_call);
    current_thread.ignoring--;
    heap_limit = statistics[HEAP_SIZE_LIMIT];
}

void node_exit_find(void) {
    main_loop = symbol_find("uv_default_loop");
    has_work = symbol_find("uv_loop_alive");
}

bool node_exit_note_if_idle(void) {
    if (!main_loop || !has_work || thread_id_of(pthread_self()) != process.identity.pid ||
        has_work(main_loop()))
        return false;
    if (!idle_since) idle_since = ticks_now();
    return true;
}

void node_exit_note_work(void) { idle_since = 0; }

uint64_t node_exit_began(void) { return idle_since ? idle_since : last_call; }
